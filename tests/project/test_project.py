import logging
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skseed import Project, SeedSelector
from skseed.project._model import Model
from tests.project.samples import TICKETS, TRUTH, fill_in, read_csv, teach, tickets


def sql(statement, path="p.skseed"):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_a_few_batches_label_every_row(project):
    for _ in range(3):
        batch = project.next_batch(4, "batch.csv")
        assert [*batch] == ["id", "text", "suggested", "confidence", "label"]
        fill_in("batch.csv")
        assert project.teach_file("batch.csv").added == 4
    table = project.export()
    assert table[["id", "text", "label"]].to_dict("list") == TICKETS.to_dict("list")
    given = table[table["source"] == "given"]
    assert set(given["id"]) == set(project.answers)
    assert (given["confidence"] == 1).all()
    assert table["confidence"].between(1 / 3, 1).all()


def test_it_asks_and_predicts_as_a_selector_on_the_same_texts_does(seeded):
    selector = SeedSelector(random_state=0).fit(TICKETS["text"])
    selector.teach(np.arange(6), TICKETS["label"][:6])
    assert [*map(int, seeded.next_batch(7)["id"])] == selector.query(54)[:7].tolist()
    assert int(seeded.question().id) == selector.query()[0]
    np.testing.assert_allclose(
        seeded.selector.label_distributions_, selector.label_distributions_, atol=1e-4
    )


def test_a_resumed_project_asks_what_an_unbroken_one_would(project):
    for turn in range(14):
        question, resumed = project.question(), Project("p.skseed").question()
        assert resumed.id == question.id
        assert dict(resumed.ranking) == pytest.approx(dict(question.ranking), abs=1e-4)
        if turn == 5:
            project.skip([question.id])
        elif turn == 8:
            project.undo()
        elif turn == 10:
            project.teach([*project.answers][:1], ["other"])
        else:
            teach(project, question.id)


def test_reopening_builds_nothing_and_a_prepared_batch_loads_nothing(seeded, monkeypatch):
    monkeypatch.delattr(Model, "build")
    monkeypatch.delattr("skseed.estimators._smoothed.GraphSmoothedClassifier._make_graph")
    question = seeded.question()
    seeded.prepare()
    monkeypatch.delattr(Model, "open")
    assert Project("p.skseed").question() == question
    assert Project("p.skseed").next_batch(5)["id"][0] == question.id


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE cache SET key = 'another release'",
        "UPDATE cache SET data = zeroblob(length(data)) WHERE name = 'model' AND part = 2",
        "DELETE FROM cache WHERE part = 3",
        "DELETE FROM cache",
    ],
)
def test_a_cache_that_does_not_match_is_built_again_once(seeded, damage, caplog):
    before = seeded.export()
    sql(damage)
    with caplog.at_level(logging.INFO):
        for _ in range(2):
            pd.testing.assert_frame_equal(Project("p.skseed").export(), before)
    assert caplog.text.count("Building the model") == 1


def test_a_file_of_format_version_1_opens(folder):
    project = Project(shutil.copy(Path(__file__).with_name("version_1.skseed"), "p.skseed"))
    assert project.columns == (
        ["Ticket ID", "text", "label", "city"],
        ["text"],
        "Ticket ID",
        "label",
    )
    assert project.answers == {"000": "card", "001": "refund", "002": "ログイン", "003": None}
    table = project.export()
    assert table["id"].tolist() == [f"{i:03}" for i in range(12)]
    assert table["text"][11] == '=my "login"\nis locked'
    assert table["city"][0] == "Zürich"
    assert table["source"].tolist() == ["given"] * 3 + ["predicted"] * 9
    assert project.question().id not in project.answers
    assert project.undo() == {"003": None}
    assert project.undo() == {"002": "ログイン"}
    assert project.answers["002"] == "card"


def test_other_files_are_refused_and_left_alone(project):
    Path("a.csv").write_text("id,text\n" * 200)
    sql("CREATE TABLE mine (x)", "b.db")
    sql("PRAGMA user_version = 2")
    for name, message in (
        ("a.csv", "not a skseed"),
        ("b.db", "not a skseed"),
        ("p.skseed", "Upgrade"),
    ):
        before = Path(name).read_bytes()
        with pytest.raises(ValueError, match=message):
            Project(name)
        with pytest.raises(FileExistsError):
            Project.create(name, TICKETS)
        assert Path(name).read_bytes() == before
    with pytest.raises(FileNotFoundError, match="skseed init"):
        Project("absent.skseed")


def test_labels_in_the_source_are_seeds_and_its_columns_are_exported(folder):
    source = TICKETS.assign(label=TICKETS["label"][:6], source="web").sample(frac=1, random_state=0)
    project = Project.create("odd #name?.skseed", source)
    table = project.export()
    ours = ["id", "label", "confidence", "source"]
    assert [*table] == [*ours, "text", "original_label", "original_source"]
    assert table["label"].tolist() == source["id"].map(TRUTH).tolist()
    with pytest.raises(ValueError, match="nothing to undo"):
        project.undo()
    assert Project.create("again.skseed", table, text="text").answers == project.answers
    with pytest.raises(ValueError, match="is an export"):
        project.teach_file(table)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("010,card\nnope,card", "Row 3 of a.csv has the id 'nope'"),
        ("010,card\n011,\n010,card", "Row 4 of a.csv repeats the id '010' of row 2"),
        ("010,card\n11,card", "Row 3 .* spreadsheet seems to have made a number"),
        ("010,card\n,card", "Row 3 .* a label but no id"),
    ],
)
def test_one_bad_id_rejects_the_whole_batch(project, rows, message):
    Path("a.csv").write_text(f"id,label\n{rows}\n")
    with pytest.raises(ValueError, match=message):
        project.teach_file("a.csv")
    assert project.answers == {}


def test_a_batch_whose_columns_were_sorted_apart_is_rejected(project):
    batch = TICKETS[:3].assign(id=["002", "001", "000"])
    with pytest.raises(ValueError, match="does not have the text of the id '002'"):
        project.teach_file(batch)


def test_answers_join_their_class_correct_earlier_ones_and_can_be_undone(seeded):
    before = seeded.answers
    Path("a.csv").write_text("Label;ID\n CARD ;006\n;007\nlogin;000\nrefund;001\n-1;008\n")
    assert seeded.teach_file("a.csv")[1:] == (2, 1, ["-1"])
    assert seeded.answers == before | {"006": "card", "000": "login", "008": "-1"}
    assert seeded.export()["label"][8] == "-1"
    assert seeded.teach_file("a.csv").step is None
    seeded.undo()
    assert seeded.answers == before


def test_skipped_rows_are_never_asked_but_still_predicted(seeded):
    seeded.skip(TICKETS["id"][:58])
    for size in 20, 10_000:
        assert set(seeded.next_batch(size)["id"]) == {"058", "059"}
    teach(seeded, "058", "059")
    assert seeded.next_batch().empty
    assert seeded.question() is None
    assert seeded.export()["label"].tolist() == TICKETS["label"].tolist()


def test_search_finds_unanswered_rows_with_all_the_words(seeded):
    wanted = TICKETS[6:][TICKETS["text"][6:].str.contains("refund.*shop")]
    assert sorted(seeded.search("SHOP refund")) == wanted["id"].tolist() != []
    assert seeded.search("%") == seeded.search(" ") == []


def test_new_rows_are_predicted_without_changing_the_project(seeded):
    new, before = tickets(9, seed=1), seeded.answers
    table = seeded.predict(pd.concat([new, pd.DataFrame({"id": ["x"], "text": ["unseen"]})]))
    assert table["label"][:9].tolist() == new["label"].tolist()
    assert table["confidence"][9] == pytest.approx(1 / 3, abs=0.01)
    assert (seeded.answers, len(seeded)) == (before, 60)


def test_status_names_the_words_of_each_class_and_a_wrong_label(project):
    assert project.status()["accuracy"] is None
    teach(project, *TICKETS["id"][:45])
    project.teach(["000"], ["login"])
    status = project.status()
    assert (status["rows"], status["labelled"], status["classes"]["card"]["given"]) == (60, 45, 14)
    assert all(name in about["top_words"] for name, about in status["classes"].items())
    assert [(row["id"], row["suggested"]) for row in status["suspects"]] == [("000", "card")]
    accuracy = status["accuracy"]
    assert 0.75 <= accuracy["low"] <= accuracy["estimate"] <= accuracy["high"] <= 1


def test_chinese_and_japanese_work_with_the_defaults(folder):
    texts = ["我的银行卡丢了", "银行卡被偷了", "银行卡坏了", "返金してください", "返金はまだですか"]
    source = pd.DataFrame({"编号": range(6), "内容": [*texts, "返金が遅いです"]})
    project = Project.create("p.skseed", source)
    project.teach([1, 4], ["卡", "返金"])
    assert project.export()["label"].tolist() == ["卡"] * 3 + ["返金"] * 3


@pytest.mark.parametrize("texts", [["only"], ["same", "same", "same"], ["aa", "", "!", "bb"]])
def test_the_smallest_pools_go_all_the_way(folder, texts):
    project = Project.create("p.skseed", pd.DataFrame({"text": texts, "n": 1}))
    for name in "abab"[: len(texts)]:
        project.teach([project.question().id], [name])
        assert project.export()["confidence"].between(0, 1).all()
        assert project.status()["labelled"] == len(project.answers)
    assert project.question() is None


def test_a_long_text_is_cut_in_a_batch_but_not_in_an_export(folder):
    project = Project.create("p.skseed", pd.DataFrame({"text": ["word " * 30_000]}))
    project.teach_file(project.next_batch(1, "batch.xlsx").assign(label="long\0"))
    assert project.export()[["label", "text"]].to_numpy().tolist() == [["long", "word " * 30_000]]


def test_a_failed_create_leaves_no_file(folder):
    with pytest.raises(ValueError, match="holds no words"):
        Project.create("p.skseed", pd.DataFrame({"text": ["?", "!"]}))
    assert not [*folder.iterdir()]


def test_only_what_can_be_made_again_is_overwritten(seeded):
    TICKETS.to_csv("mine.csv", index=False)
    with pytest.raises(FileExistsError, match="--force"):
        seeded.export("mine.csv")
    with pytest.raises(FileExistsError, match="input of this command"):
        seeded.predict("mine.csv", "./mine.csv", overwrite=True)
    with pytest.raises(FileExistsError, match="input of this command"):
        seeded.export("p.skseed", overwrite=True)
    assert read_csv("mine.csv").to_dict("list") == TICKETS.to_dict("list")

    seeded.export("batch.csv")
    seeded.next_batch(3, "batch.csv")
    fill_in("batch.csv")
    for write in seeded.export, lambda path: seeded.next_batch(3, path):
        with pytest.raises(FileExistsError, match="holds answers that are not in the project"):
            write("batch.csv")
    assert seeded.teach_file("batch.csv").added == 3
    seeded.next_batch(3, "batch.csv")
    assert set(read_csv("batch.csv")["label"]) == {""}
