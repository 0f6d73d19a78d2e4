from sitegen.evaluation.job_queue import JobQueue
from sitegen.evaluation.jobs import TimeCompiled
from sitegen.model import Task


def queue_of(names):
    queue = JobQueue()
    for name in names:
        queue.put(TimeCompiled(Task(name, name, name, name), "train", 0))
    queue.close()
    return queue


def taken(queue, judges):
    return "".join(job.task.name if (job := queue.take(judge)) else "-" for judge in judges)


def test_a_judge_keeps_to_its_task():
    assert taken(queue_of("ababc"), "121212") == "ababc-"


def test_only_a_long_backlog_is_shared():
    assert taken(queue_of("aaa"), "12") == "a-"
    assert taken(queue_of("a" * 20), "12") == "aa"
