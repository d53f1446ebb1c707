from doubleread.tables import Spellings, fold


def test_the_first_spelling_stands_for_the_rest():
    spellings = Spellings()
    assert [spellings.of(text) for text in [" Mutual", "mutual", "MUTUAL ", "One-way"]] == ["Mutual"] * 3 + ["One-way"]


def test_a_known_spelling_wins():
    assert Spellings(["Not sure"]).of("not\u00a0 SURE") == "Not sure"


def test_known_values_that_fold_alike_stay_apart():
    spellings = Spellings(["mM", "mm"])
    assert [spellings.of(text) for text in ["mm", " mm ", "mM", "MM"]] == ["mm", "mm", "mM", "mM"]


def test_fold():
    assert fold(" CAFE\u0301 \t Straße") == "café strasse"
    assert len({fold(text) for text in ["007", "7", "7.0", "cafe", "café", "m2", "m²"]}) == 7
