need_packages time
[ -x "$SCRATCH/bin/poppy" ] || cargo install --quiet --root "$SCRATCH" poppy-filters@0.2.1
[ -x "$SCRATCH/bin/huniq" ] || cargo install --quiet --root "$SCRATCH" huniq@2.7.0
