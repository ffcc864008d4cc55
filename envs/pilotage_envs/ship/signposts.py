"""The distance by sea from every corner to one goal."""

from typing import NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import compiled, inlined, prefetch
from pilotage_envs.ship.coast import Coast, in_sight
from pilotage_envs.ship.corners import SIDE, Corners, may_turn_at
from pilotage_envs.ship.lanes import U
from pilotage_envs.ship.sphere import cube_cell, row, toward
from pilotage_envs.ship.wayfinding import GOAL, NO_WAY, Way

_BUCKET_NM, _BUCKETS = 2.0, 8192  # they are used round and round, and span the longest link


class Links(NamedTuple):
    """The legs between corners, as a sparse matrix in compressed rows."""

    first: Array
    to: Array
    nm: Array


@inlined
def _unqueue(queue: Array, i: int) -> None:
    """Each bucket is a ring of corners and one head. A row is the items before and after one."""
    before, after = queue[i, 0], queue[i, 1]
    queue[U(before), 1], queue[U(after), 0] = after, before
    queue[i, 0] = queue[i, 1] = i


@inlined
def _post(signs: Array, queue: Array, i: int, to_go_nm: float, onward: int) -> None:
    """Note a shorter way from corner `i`. Its row of `queue` is unset until it has a way."""
    if signs[U(i)].next != NO_WAY:
        _unqueue(queue, i)
    signs[U(i)].to_go_nm, signs[U(i)].next = to_go_nm, onward
    head = len(queue) - _BUCKETS + int(to_go_nm * (1 / _BUCKET_NM)) % _BUCKETS
    last = queue[U(head), 0]
    queue[i, 0], queue[i, 1], queue[U(last), 1], queue[U(head), 0] = last, head, i, i


@compiled
def post_signs(coast: Coast, corners: Corners, links: Links, way: Way, most_nm: float) -> None:
    """Fill `way.signposts` by Dijkstra's algorithm with Dial's buckets, which beat a heap.

    Corners that are `most_nm` or more from the goal get `NO_WAY`.
    """
    count, cell, signs = len(corners.points), cube_cell(way.goal, SIDE), way.signposts
    queue = np.empty((count + _BUCKETS, 2), np.int32)
    for i in range(count):
        signs[i].to_go_nm, signs[i].next = np.inf, NO_WAY
    for i in range(count, len(queue)):
        queue[i, 0] = queue[i, 1] = i
    for k in range(corners.first[cell], corners.first[cell + 1]):
        i = corners.seen[k]
        if corners.least_nm[k] < most_nm and may_turn_at(corners.points, i, way.goal):
            corner = row(corners.points, i)
            leg_nm = toward(way.goal, corner)[1]
            if leg_nm < most_nm and in_sight(coast, way.goal, corner):
                _post(signs, queue, i, leg_nm, GOAL)
    bucket, last = 0, _BUCKETS
    while bucket < last and bucket * _BUCKET_NM < most_nm:
        head = count + bucket % _BUCKETS
        while queue[head, 1] != head:
            here, last = queue[head, 1], bucket + _BUCKETS
            _unqueue(queue, here)
            if queue[head, 1] != head:
                prefetch(links.to, links.first[queue[head, 1]])
                prefetch(links.nm, links.first[queue[head, 1]])
            here_nm = signs[here].to_go_nm
            for link in range(U(links.first[here]), U(links.first[here + 1])):
                there_nm = here_nm + links.nm[link]
                # One in this very bucket may so be taken twice.
                if there_nm < signs[U(links.to[link])].to_go_nm and there_nm < most_nm:
                    _post(signs, queue, links.to[link], there_nm, here)
        bucket += 1
