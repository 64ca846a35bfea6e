import pytest
from fuzz import attempt, targets


@pytest.mark.usefixtures("write")
@pytest.mark.filterwarnings("ignore::hopefear.errors.InputWarning")
def test_damaged_files_are_read_or_refused():
    for target in targets().values():
        path, samples, read = target
        for seed in range(20):
            attempt(target, seed)
        path.write_bytes(samples[0])
        if path.name != "file":
            read()
