"""Prints the times between a phone's frame events, as pymobiledevice3 and pykdebugparser read them, in ms."""

import asyncio
import contextlib
import io
import itertools
import json
import sys

from pykdebugparser.kd_buf_parser import KdBufParser
from pymobiledevice3.lockdown import create_using_usbmux
from pymobiledevice3.services.dvt.instruments.core_profile_session_tap import (
    CoreProfileSessionTap,
)
from pymobiledevice3.services.dvt.instruments.dvt_provider import DvtProvider

FRAME_ID = 0x31800318


async def read_trace():
    trace = io.BytesIO()
    async with DvtProvider(await create_using_usbmux()) as instruments:
        clock = await CoreProfileSessionTap.get_time_config(instruments)
        async with CoreProfileSessionTap(instruments, clock, {0x31800000}) as tap:
            while trace.tell() < 16384:
                await tap.dump(trace, timeout=0.1)
    trace.seek(0)
    return trace, clock["numer"] / clock["denom"] / 1e6


with contextlib.redirect_stdout(sys.stderr):
    trace, tick_ms = asyncio.run(read_trace())
ticks = [
    event.timestamp
    for event in KdBufParser({}, {}).parse(trace)
    if event.debugid == FRAME_ID
]
print(
    json.dumps(
        [(later - earlier) * tick_ms for earlier, later in itertools.pairwise(ticks)]
    )
)
