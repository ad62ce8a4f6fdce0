need_packages python3 python3-venv
python3 -m venv "$SCRATCH/python"
"$SCRATCH/python/bin/pip" install --quiet abloom==1.1.0 numpy pyarrow .
