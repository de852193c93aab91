"""A NIST thermocouple polynomial on its real interval, by each strategy."""

from pathlib import Path

import rnnir

COEFFICIENTS = Path(__file__).with_name("thermocouple_j.csv")
TABLE_AT_500 = 27.393  # millivolts, as NIST's table rounds it

for strategy in ("staged", "subdivision", "paper"):
    net = rnnir.compile(COEFFICIENTS, domain=(-210, 760), strategy=strategy)
    millivolts = net(500)
    print(
        f"{strategy:>11}: {net.hidden_size} neurons, {net.default_steps()} steps, "
        f"{millivolts:.9f} mV at 500 C, sampled floor {net.rounding_floor():.1e} mV"
    )
    assert round(millivolts, 3) == TABLE_AT_500
