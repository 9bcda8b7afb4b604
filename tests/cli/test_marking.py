from pathlib import Path


def test_decimals_takes_an_answer_as_rounded(run, write_csv):
    data = write_csv("six.csv", [[0], [1], [3], [4], [6], [5]], [-1, -1, 1, 1, 1, -1], header="x,y")
    Path("w.txt").write_text("0.67")
    stated = ("verify", data, "-C", 1, "--decimals", 2)
    assert run.json(*stated, "--w", "w.txt", "--w0=-1.67")["verdict"] == "optimal"
    assert "proof" in run.json(*stated, "--w0=-1.67", "--prove")
    assert "does not round to -1.66" in run(*stated, "--w", "w.txt", "--w0=-1.66", status=1).stdout
    assert "no answer" in run.error(*stated)
    assert "--decimals does not apply" in run.error(*stated, "--model", "w.txt")
