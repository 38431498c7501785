"""What a dataset holds, whether it is intact, and what is wrong with its examples."""

from dataprep.report.model import Report
from dataprep.report.summary import inspect
from dataprep.report.verification import Verification, verify

__all__ = ["Report", "Verification", "inspect", "verify"]
