"""`Scores` across two processes that talk by gloo on the loopback interface."""

import os
import pickle
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import infometrics as im
import pytest

pytest.importorskip("torchmetrics", reason="PyTorch is a large download: `make peers` installs it")

import torch
from infometrics.torchmetrics import Scores
from torch import distributed
from torch.distributed import checkpoint
from torch.distributed.checkpoint.state_dict import get_model_state_dict
from torchmetrics import MetricCollection
from torchmetrics.utilities.exceptions import TorchMetricsUserError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the loopback interface is named as on Linux")

CLASSES, OPTIONS = 12, {"from_logits": True, "intervals": True}
# For each rank, the rows of its batches.
UNEQUAL, ONE_IDLE, IN_STEP = ([500, 3, 41], [2]), ([], [60, 9]), ([30, 0, 5], [2, 17, 5000])


def batch(rows):
    random = torch.Generator().manual_seed(rows)
    return torch.randn(rows, CLASSES, generator=random), torch.randint(CLASSES, (rows,), generator=random)


def fed(metric, sizes):
    for rows in sizes:
        metric.update(*batch(rows))
    return metric


def plain(figures):
    return {
        name: figure.item().hex() if figure.is_floating_point() else figure.item()
        for name, figure in figures.items()
    }


def alone(*sizes, **options):
    """What one process makes of all those rows in one batch."""
    preds, target = map(torch.cat, zip(*map(batch, sizes), strict=True))
    return plain(Scores(CLASSES, **OPTIONS, **options)(preds, target))


def findings_of(rank):
    found = {}
    scores = fed(Scores(CLASSES, **OPTIONS), UNEQUAL[rank])
    found["repeated"] = [plain(scores.compute()) for _ in range(3)]
    with scores.sync_context():
        found["bytes"] = scores.totals.numpy().tobytes()
    found["one_went_on"] = plain(fed(scores, ONE_IDLE[rank]).compute())
    scores.reset()
    found["one_idle"] = plain(fed(scores, ONE_IDLE[rank]).compute())

    for on_step in (False, True):
        scores = Scores(CLASSES, **OPTIONS, dist_sync_on_step=on_step)
        found["steps", on_step] = [plain(scores(*batch(rows))) for rows in IN_STEP[rank]]
        with pytest.raises(ValueError, match="shape"):
            scores(torch.zeros(1, 2), torch.tensor([0]))
        found["after_steps", on_step] = plain(scores.compute())

    members = {name: Scores(CLASSES, **OPTIONS, clip=clip) for name, clip in [("a", 0), ("b", 0), ("c", 0.1)]}
    found["collection"] = plain(fed(MetricCollection(members), ONE_IDLE[rank]).compute())
    found["unsynced"] = plain(fed(Scores(CLASSES, **OPTIONS, sync_on_compute=False), UNEQUAL[rank]).compute())
    groups = [distributed.new_group([each]) for each in range(2)]
    found["own_group"] = plain(
        fed(Scores(CLASSES, **OPTIONS, process_group=groups[rank]), UNEQUAL[rank]).compute()
    )
    with pytest.raises(ValueError, match="differ in") as refusal:
        fed(Scores(CLASSES, **OPTIONS, ignore_index=rank), [4]).compute()
    found["refusal"] = str(refusal.value)
    return found


def checkpoints_of(rank, folder):
    def persistent(sizes=()):
        scores = fed(Scores(CLASSES, **OPTIONS), sizes)
        scores.persistent(True)
        return scores

    def loaded(name):
        restored = persistent()
        restored.load_state_dict(torch.load(folder / name, weights_only=True))
        return plain(restored.compute())

    scores, restored = persistent(UNEQUAL[rank]), persistent()
    checkpoint.save(
        get_model_state_dict(torch.nn.ModuleDict({"scores": scores})), checkpoint_id=folder / "sharded"
    )
    checkpoint.load({"scores": restored}, checkpoint_id=folder / "sharded")
    torch.save(scores.state_dict(), folder / f"own{rank}")
    torch.save({"totals": scores.totals}, folder / f"released{rank}")
    torch.save(persistent().state_dict(), folder / f"empty{rank}")
    with scores.sync_context():
        torch.save(scores.state_dict(), folder / f"synced{rank}")
    distributed.barrier()
    swapped = persistent()
    swapped.load_state_dict(torch.load(folder / f"own{1 - rank}", weights_only=True))
    assert plain(swapped(*batch(5))) == plain(persistent()(*batch(5)))
    with pytest.raises(TorchMetricsUserError, match="one process alone"):
        swapped.compute()
    swapped.reset()
    assert plain(fed(swapped, [3]).compute())["n"] == 6
    assert loaded("empty0")["n"] == 0
    return folder / "sharded", [
        plain(restored.compute()),
        *map(loaded, [f"own{rank}", f"released{rank}", "synced0"]),
    ]


def mixed_checkpoints_of(rank, folder):
    """What each rank finds if all load one state. A state without an owner is a lone process's."""
    lone = {"totals": fed(Scores(CLASSES, **OPTIONS), UNEQUAL[0]).totals}

    def loaded(state):
        scores = Scores(CLASSES, **OPTIONS)
        scores.persistent(True)
        scores.load_state_dict(state, strict=False)
        return scores

    def refusal(call):
        with pytest.raises(TorchMetricsUserError) as refused:
            call()
        return str(refused.value)

    twice, short = fed(loaded(lone), [3 + rank]), loaded(torch.load(folder / "own0", weights_only=True))
    found = {
        "twice": [refusal(twice.compute), refusal(twice.sync), refusal(twice.state_dict()["totals"].of_all)],
        "short": [refusal(short.compute), refusal(short.sync)],
        "in_one": plain(loaded(lone if rank else {}).compute()),
        "empty": plain(loaded({"totals": loaded({}).totals}).compute())["n"],
    }
    twice.dist_sync_on_step = True
    found["step"] = plain(twice(*batch(5)))
    twice.reset()
    assigned = loaded({})
    assigned.totals = lone["totals"]
    return found | {"reset": plain(fed(twice, [3]).compute()), "assigned": plain(assigned.compute())}


def work(rank, folder):
    meeting = (folder / "meeting").as_uri()
    distributed.init_process_group("gloo", meeting, timedelta(seconds=120), world_size=2, rank=rank)
    found = findings_of(rank) | {"checkpoints": checkpoints_of(rank, folder)}
    found |= mixed_checkpoints_of(rank, folder)
    (folder / f"{rank}.pickle").write_bytes(pickle.dumps(found))
    distributed.destroy_process_group()


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    folder, environment = tmp_path_factory.mktemp("gloo"), os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    workers = [subprocess.Popen([sys.executable, __file__, rank, folder], env=environment) for rank in "01"]
    try:
        assert [worker.wait(300) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    return [pickle.loads((folder / f"{rank}.pickle").read_bytes()) for rank in range(2)]


def test_unequal_batches_give_one_process_s_totals_however_often_they_are_computed(ranks):
    sizes, evaluator = UNEQUAL[0] + UNEQUAL[1], im.Evaluator(CLASSES, **OPTIONS)
    for preds, target in map(batch, sizes):
        evaluator.update(target, preds)
    for found in ranks:
        assert found["bytes"] == evaluator.to_bytes()
        assert found["repeated"] == [alone(*sizes)] * 3


def test_a_rank_may_have_no_rows_or_no_new_ones(ranks):
    for found in ranks:
        assert found["one_idle"] == alone(*ONE_IDLE[1])
        assert found["one_went_on"] == alone(*UNEQUAL[0], *UNEQUAL[1], *ONE_IDLE[1])


def test_a_step_is_synced_only_on_request_and_counts_once(ranks):
    for rank, found in enumerate(ranks):
        assert found["steps", False] == [alone(rows) for rows in IN_STEP[rank]]
        assert found["steps", True] == [alone(*sizes) for sizes in zip(*IN_STEP, strict=True)]
        assert found["after_steps", False] == found["after_steps", True] == alone(*IN_STEP[0], *IN_STEP[1])


def test_a_collection_whose_groups_only_one_rank_has_formed(ranks):
    expected = {
        f"{member}_{name}": figure
        for member, clip in [("a", 0), ("b", 0), ("c", 0.1)]
        for name, figure in alone(*ONE_IDLE[1], clip=clip).items()
    }
    assert [found["collection"] for found in ranks] == [expected] * 2


def test_syncing_can_be_turned_off_or_kept_to_a_group(ranks):
    for rank, found in enumerate(ranks):
        assert found["unsynced"] == found["own_group"] == alone(*UNEQUAL[rank])


def test_every_kind_of_checkpoint_restores_each_row_once(ranks):
    for found in ranks:
        assert found["checkpoints"][1] == [alone(*UNEQUAL[0], *UNEQUAL[1])] * 4


def test_every_rank_refuses_totals_that_repeat_or_lack_rows(ranks):
    for found in ranks:
        assert all("the same totals" in message for message in found["twice"])
        assert all("one process alone" in message for message in found["short"])
        assert found["in_one"] == alone(*UNEQUAL[0])
        assert found["assigned"] == alone(*UNEQUAL[0], *UNEQUAL[0])
        assert (found["empty"], found["step"], found["reset"]) == (0, alone(5, 5), alone(3, 3))


@pytest.mark.filterwarnings("ignore:torch.distributed is")
def test_a_lone_process_loads_the_rows_of_all(ranks):
    scores = Scores(CLASSES, **OPTIONS)
    scores.persistent(True)
    checkpoint.load({"scores": scores}, checkpoint_id=ranks[0]["checkpoints"][0])
    assert plain(scores.compute()) == alone(*UNEQUAL[0], *UNEQUAL[1])


def test_ranks_with_different_options_are_refused(ranks):
    assert all(found["refusal"].endswith("differ in ignore_index") for found in ranks)


if __name__ == "__main__":
    work(int(sys.argv[1]), Path(sys.argv[2]))
