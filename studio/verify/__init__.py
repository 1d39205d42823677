"""Measuring rules on a database, and judging the measurements."""

from studio.verify.judging import judge
from studio.verify.measurement import Measurement, MeasurementKey, Mismatch
from studio.verify.options import Options
from studio.verify.results import Outcome, Report, Result, VerificationFailed
from studio.verify.run_record import Run

__all__ = [
    "Measurement",
    "MeasurementKey",
    "Mismatch",
    "Options",
    "Outcome",
    "Report",
    "Result",
    "Run",
    "VerificationFailed",
    "judge",
]
