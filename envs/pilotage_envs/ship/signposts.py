"""The distance by sea from every corner to one goal."""

from typing import NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import compiled, inlined, prefetch
from pilotage_envs.ship.coast import Coast, in_sight
from pilotage_envs.ship.corners import SIDE, Corners, may_turn_at
from pilotage_envs.ship.lanes import F, U
from pilotage_envs.ship.sphere import cube_cell, row, toward
from pilotage_envs.ship.wayfinding import GOAL, NO_WAY, SIGNPOST, Way

_BUCKET_NM, _BUCKETS = 64.0, 256  # they are used round and round, and span the longest link
_BLANK = np.array((np.inf, NO_WAY), SIGNPOST).view(np.int64).item()


class Links(NamedTuple):
    """The legs between corners, as a sparse matrix in compressed rows."""

    first: Array
    to: Array
    nm: Array


@inlined
def _unqueue(queue: Array, i: int) -> None:
    """Each bucket is a ring of corners and one head. A row is the items before and after one, and
    a corner in no bucket is a ring of its own."""
    before, after = queue[U(i), 0], queue[U(i), 1]
    queue[U(before), 1], queue[U(after), 0] = after, before
    queue[U(i), 0] = queue[U(i), 1] = i


@inlined
def _post(signs: Array, queue: Array, i: int, to_go_nm: float, onward: int) -> None:
    """Note a shorter way from corner `i`."""
    if signs[U(i)].next != NO_WAY:  # the others' rows are never set: most searches reach few
        _unqueue(queue, i)
    signs[U(i)].to_go_nm, signs[U(i)].next = to_go_nm, onward
    head = U(len(signs)) + U(to_go_nm * F(1 / _BUCKET_NM)) % U(_BUCKETS)
    last = queue[head, 0]
    queue[U(i), 0], queue[U(i), 1], queue[U(last), 1], queue[head, 0] = last, head, i, i


@compiled
def post_signs(coast: Coast, corners: Corners, links: Links, way: Way, most_nm: float) -> None:
    """Fill `way.signposts` by Dijkstra's algorithm with Dial's buckets, which beat a heap.

    Corners that are `most_nm` or more from the goal get `NO_WAY`.
    """
    count, cell, signs = len(corners.points), cube_cell(way.goal, SIDE), way.signposts
    queue, better = np.empty((count + _BUCKETS, 2), np.int32), np.empty(count, np.int32)
    signs.view(np.int64)[:] = _BLANK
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
            coming = links.first[U(min(queue[head, 1], count))]
            prefetch(links.to, coming)
            prefetch(links.nm, coming)
            here_nm, found = signs[U(here)].to_go_nm, U(0)
            for link in range(U(links.first[U(here)]), U(links.first[U(here + 1)])):
                better[found] = link  # with no branch, as few are and none can be foreseen
                found += U(here_nm + links.nm[link] < signs[U(links.to[link])].to_go_nm)
            for j in range(found):
                there_nm = here_nm + links.nm[U(better[j])]
                if there_nm < most_nm:  # one in this very bucket may so be taken twice
                    _post(signs, queue, links.to[U(better[j])], there_nm, here)
        bucket += 1
