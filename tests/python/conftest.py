"""Lets every test import pypto."""

import truetile

truetile.enable_standins()
