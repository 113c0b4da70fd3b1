"""Rebuilds the suite in place."""

from conformance.generate import suite

old, new = suite.committed(), suite.build()
changed = [path for path in new if new[path] != old.get(path)]
for path in changed:
    (suite.FOLDER / path).parent.mkdir(parents=True, exist_ok=True)
    (suite.FOLDER / path).write_bytes(new[path])
for path in old.keys() - new.keys():
    (suite.FOLDER / path).unlink()
size = sum(map(len, new.values()))
print(f"{len(new)} files of {size:,} bytes: {len(changed)} written, {len(old.keys() - new.keys())} removed")
