"""Fetch files from PhysioNet or the NSRR, and verify them."""

PHYSIONET_VERSION = "1.0.0"
