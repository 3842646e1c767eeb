"""Pictures that wait for company."""

import torch

from comfyui_mixsa.mixsa_core.jobs.batches import Queue


def test_jobs_of_a_kind_are_drawn_together_and_in_halves_if_memory_runs_out():
    groups = []

    def draw(jobs):
        if len(jobs) > 2:
            raise torch.OutOfMemoryError
        groups.append(jobs)
        return [torch.tensor(10 * job) for job in jobs]

    queue = Queue(draw, room=lambda _: 4)
    promises = [queue.add(job, kind=job == 1) for job in range(6)]
    assert [int(promise()) for promise in promises] == [0, 10, 20, 30, 40, 50]
    assert groups == [[0, 2], [1], [3], [4, 5]]
