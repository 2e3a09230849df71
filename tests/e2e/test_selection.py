"""Which GPUs and MIG instances -d gives DCGM series."""

import pytest

# GPU 1 is whole. Entity ids are 0 and 1 on GPU 0, and 14 and 15 on GPU 2; the smaller profile comes first.
LAYOUT = {"gpus": 3, "gpu0.mig": "3g.40gb:2 1g.10gb:9", "gpu1.mig": "off", "gpu2.mig": "3g.40gb:1 2g.20gb:5"}


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        ("f", "0/2 0/9 1 2/1 2/5"),
        ("g", "0 1 2"),
        ("g:0,2-5", "0 2"),
        ("i", "0/2 0/9 2/1 2/5"),
        ("i:0,15", "0/9 2/1"),
        ("g+i", "0 0/2 0/9 1 2 2/1 2/5"),
        ("I: 14 - 15 + G:1", "1 2/1 2/5"),
    ],
)
def test_selection(machine, selection, expected):
    scrape = machine("a100-mig", LAYOUT).metrics("-d", selection)
    series = [sample.labels for sample in scrape.select("DCGM_FI_DEV_FB_TOTAL")]
    found = ["/".join(labels[name] for name in ("gpu", "GPU_I_ID") if name in labels) for labels in series]
    assert sorted(found) == expected.split()
    assert scrape.by("gpumeter_gpu_up", "gpu") == {"0": 1, "1": 1, "2": 1}


@pytest.mark.parametrize("selection", ["", "0,1", "f:0", "f+g", "g+g", "g+", "g:", "g:2-1", "g:0,", "g:64", "i:a"])
def test_bad_syntax_gets_one_line(machine, selection):
    result = machine(None).run("serve", "--check-config", "-d", selection)
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert f"--devices cannot be '{selection}'" in line
    assert "0,2-4" in line
