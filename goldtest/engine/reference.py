"""Chooses the build whose results judge those of other builds: plain llvm."""

from __future__ import annotations

from goldtest.executors.base import Job
from goldtest.tvmapi.runtime import targets

KIND = "llvm"
NAME = f"plain {KIND}"


def reference_job(job: Job) -> Job:
    """The job's function, built with no attributes and no PassContext, and run in memory."""
    target = targets.make(KIND, {}, None, job.span)
    return Job(
        job.module,
        job.func,
        job.signature,
        target,
        job.span,
        job.subject,
        job.step,
        driver=job.driver,
    )


def differences(job: Job) -> list[str]:
    """Words for each way in which a job is built or run otherwise than its reference job."""
    reference = reference_job(job)
    words = []
    if str(job.target) != str(reference.target):
        words.append("with these attributes" if job.kind == reference.kind else "")
    if job.via != reference.via:
        words.append(f"via={job.via}")
    if job.vm != reference.vm:
        words.append(f"vm={job.vm}")
    if job.pipelines != reference.pipelines:
        words.append("with this pipeline")
    if job.context is not None:
        words.append("under this CONFIG")
    return words


def is_reference(job: Job) -> bool:
    """Whether the job is built and run exactly as its reference job is."""
    return not differences(job)


def describe(job: Job) -> str:
    """Names the job's target, and what sets the job apart from its reference job."""
    return " ".join(word for word in (job.kind, *differences(job)) if word)
