from runs import overruns


def test_one_core_gives_the_bytes_that_two_do_and_no_job_takes_a_second(bench, reference):
    folder = bench.empty("one-core")
    # The other cores stay within reach, so that a job that strays onto them shows in its CPU time.
    bench.call(*bench.snakemake(folder, "--cores", "1"))
    bench.assert_complete(folder)
    bench.assert_same(folder)
    assert overruns(folder) == []
