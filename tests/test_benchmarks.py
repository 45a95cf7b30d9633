"""The benchmarks are run by hand, so this only checks that they leave no metric out."""

import evalregistry as er
from benchmarks.jobs import jobs


def test_every_builtin_metric_has_a_job():
    timed = {
        request.metric.full_name
        for _, job in jobs()
        for request in er.Composer(job.metrics).requests
    }
    builtin = [own for own in er.Registry().plugins if own.distribution == "evalregistry"]
    assert {metric.full_name for plugin in builtin for metric in plugin.metrics} == timed
