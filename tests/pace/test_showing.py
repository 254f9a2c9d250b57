"""What limits a run, in the progress line and in the plot."""

from types import SimpleNamespace

from centercut_cli.terminal.progress import progress_display
from centercut_shared.contracts.execution import Counts
from centercut_shared.contracts.pace import Pace
from centercut_web_admin.plot import LEFT, RIGHT, plot_of


def test_the_progress_line_says_what_limits_the_run(capsys, monkeypatch):
    monkeypatch.setattr("centercut_cli.terminal.progress.LINE_EVERY_S", 0)
    counts = Counts(total=10, pending=5, succeeded=5, failed=0, in_doubt=0, held=0)
    result = SimpleNamespace(
        status="running", counts=counts, per_second=5, eta_s=1, pace=Pace(limited_by="latency")
    )
    with progress_display("round 1") as show:
        show(result)

    assert "limited by the service's latency" in capsys.readouterr().err


def test_the_plot_has_a_band_for_each_stretch_of_one_limit():
    limits = [None, None, "latency", "latency", "threads"]
    plot = plot_of([SimpleNamespace(at=None, per_second=1, limited_by=limit) for limit in limits])

    quarter = (RIGHT - LEFT) / 4
    assert [(band.x, band.width, band.limited_by) for band in plot.bands] == [
        (LEFT + quarter, 2 * quarter, "latency"),
        (LEFT + 3 * quarter, quarter, "threads"),
    ]
