"""Measuring rules on a database, and judging the measurements."""

from studio.verification.measurement import Measurement, MeasurementKey, Mismatch
from studio.verification.options import Options
from studio.verification.results import Outcome, Report, Result, VerificationFailed
from studio.verification.run_record import Run
from studio.verification.verdicts import judge
