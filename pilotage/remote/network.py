"""Choosing the network that learners exchange gradients on."""

import os

import psutil


def use_rays_interface() -> None:
    """Torch would use the address of the host's name, which on Debian and Ubuntu is loopback.

    Elsewhere it is routable, and a run on this machine alone must not listen there.
    """
    import ray

    address = ray.util.get_node_ip_address()
    for name, addresses in psutil.net_if_addrs().items():
        if address in (entry.address for entry in addresses):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", name)
            os.environ.setdefault("NCCL_SOCKET_IFNAME", f"={name}")
