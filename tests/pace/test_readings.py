"""What a node tells the driver about itself."""

import asyncio
import time

from centercut_processing_service.walk.lag import Lag
from centercut_processing_service.walk.meter import Meter


async def test_readings_say_how_late_the_node_was_and_an_idle_node_stops_measuring():
    lag = Lag()
    meter = Meter(lag)
    with lag:
        time.sleep(0.06)
        meter.answered(0, 0.06)
    await asyncio.sleep(0.05)

    readings = meter.take()
    assert readings.calls[0].lag_s >= 0.049
    assert readings.span_s >= 0.1
    assert lag.count == 1
