import random
import unicodedata

import pytest

from runner.data.folding import fold

SPELLINGS = {
    "Өте жақсы": ["Оте жаксы", "Öte jaqsy", "Óte jaqsy", "O'te jaqsy", "ote zhaksi", "ӨТЕ ЖАҚСЫ", "өтe жaқcы"],
    "күшті": ["кушти", "кушты", "küştı", "kúshti", "ku's'ti", "kuwti", "KÜŞTİ", "куштi", "кущті"],
    "ыңғайлы": ["ынгайлы", "yñğaily", "yńǵaıly", "yn’g’ai’ly", "yngayly", "yŋghaily"],
    "әдемі": ["адеми", "ädemı", "ádemi", "a'demi", "əдемі", "ӘДЕМI"],
    "жеткізу": ["jetkizý", "jetkızu", "zhetkizu", "jetkizy'"],
    "керемет": ["Kepeмет", "KEPEMEТ", "kеrеmеt"],
    "рахмет": ["rahmet", "rakhmet", "raxmet", "paxмет"],
    "аяқ": ["aiaq", "ayak", "aıaq"],
    "чемпион": ["chempion", "çempion"],
}


@pytest.mark.parametrize(("standard", "other"), [(key, each) for key, group in SPELLINGS.items() for each in group])
def test_spellings_of_a_word_meet(standard, other):
    assert fold(other) == fold(standard)
    assert fold(unicodedata.normalize("NFD", other)) == fold(standard)


def test_different_words_stay_apart():
    assert len({fold(word) for word in SPELLINGS}) == len(SPELLINGS)


def test_a_latin_name_with_a_kazakh_ending_is_read_by_sound():
    assert fold("Kaspiге") == fold("Каспиге")


def test_emoji_digits_and_punctuation_stay():
    assert fold("Жоқ!!! 5/5 👍🏻❤️ «…»\n\ud83d") == "жок!!! 5/5 👍🏻❤️ «…»\n\ud83d"


def test_folding_twice_changes_nothing():
    generator = random.Random(0)
    for _ in range(500):
        folded = fold("".join(generator.choices("әіңғүұқөһёйяцъАБЕabchszgİıñşé' !1😍", k=12)))
        assert fold(folded) == folded
