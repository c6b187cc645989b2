"""Calibrators, the account of where the information goes, and the matrix that scores expect."""

from infometrics._base.stored_names import name_publicly
from infometrics._calibration.calibrator import Calibrator
from infometrics._calibration.cross_fit import decompose
from infometrics._calibration.decomposition import Decomposition
from infometrics._calibration.ece import calibration_error
from infometrics._calibration.expected import expected_confusion
from infometrics._calibration.fit import fit_calibrator

__all__ = [
    "Calibrator",
    "Decomposition",
    "calibration_error",
    "decompose",
    "expected_confusion",
    "fit_calibrator",
]

name_publicly("infometrics", globals())
