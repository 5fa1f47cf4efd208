"""Checks every trajectory.json of some runs with Harbor's ATIF validator: validate_trajectories.py RUN...

Run it with the Python in target/venv, which `make test` sets up.
"""

import sys
from pathlib import Path

from harbor.utils.trajectory_validator import TrajectoryValidator

paths = [path for run in sys.argv[1:] for path in Path(run).glob("trials/*/trajectory.json")]
valid = 0
for path in paths:
    validator = TrajectoryValidator()
    valid += validator.validate(str(path))
    for error in validator.get_errors():
        print(f"{path}: {error}", file=sys.stderr)
print(f"By Harbor, {valid} of {len(paths)} trajectories are valid.")
sys.exit(not paths or valid < len(paths))
