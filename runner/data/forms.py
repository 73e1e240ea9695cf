"""Which of the KazSAnDRA paper's five ways of writing a review uses."""

import re

FORMS = {
    "cyrillic": "Kazakh Cyrillic",
    "russian_letters": "Russian letters for Kazakh ones",
    "russian_words": "Russian words mixed in",
    "mixed_script": "Both scripts",
    "latin": "Latin script",
    "other": "Neither script",
}

_LATIN = re.compile("[A-Za-z]")
_CYRILLIC = re.compile("[Ѐ-ӿ]")
_RUSSIAN = re.compile(r"\b(?:очень|вообще|спасибо|просто|но|супер|класс|приложени|доставк)")
_RESPELT = re.compile(r"\b(?:оте|жаксы|маган|кушти|жок|унады)")


def writing_form(text: str) -> str:
    if not _CYRILLIC.search(text):
        return "latin" if _LATIN.search(text) else "other"
    if _LATIN.search(text):
        return "mixed_script"
    text = text.lower()
    if _RUSSIAN.search(text):
        return "russian_words"
    return "russian_letters" if _RESPELT.search(text) else "cyrillic"
