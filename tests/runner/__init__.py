# SPDX-License-Identifier: MIT
"""The test runner."""
