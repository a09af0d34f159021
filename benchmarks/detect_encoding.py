"""How many small tables the reader decodes wrongly, in each encoding that it detects.

The tables are made of the names of places, languages, currencies, months and days in Babel's locales.
"""

import random

from babel import Locale

from bocage.data.files.formats.decoding import detect_encoding

WESTERN = ("ca", "da", "de", "es", "fi", "fr", "is", "it", "nb", "nl", "pt", "sv")
OTHERS = {"cp1251": "ru", "cp932": "ja", "gb18030": "zh"}
SIGNS = ("12 €", "£5", "20°C", "µg", "m²", "½", "1\xa0234", "a – b", "it’s", "à", "è", "Øl", "Sí", "Þór")
TABLES_PER_LANGUAGE = 500


def accented_words(language, encoding):
    locale = Locale.parse(language)
    lists = (locale.territories, locale.languages, locale.currencies)
    calendar = (locale.months["format"]["wide"], locale.days["format"]["wide"])
    names = {word for each in (*lists, *calendar) for name in each.values() for word in (name, *name.split())}
    return sorted(name for name in names if not name.isascii() and fits(name + name.upper(), encoding))


def fits(text, encoding):
    return text.encode(encoding, errors="replace").decode(encoding) == text


def tables(words, encoding):
    draw = random.Random(0)
    for _ in range(TABLES_PER_LANGUAGE):
        levels = draw.sample(words, min(len(words), draw.choice([1, 2, 3, 8, 30])))
        case = draw.choice([str, str, str.upper])
        n_rows = draw.choice([4, 20, 100])
        rows = (f"{draw.randrange(999)},{case(levels[row % len(levels)])},no\n" for row in range(n_rows))
        if fits(text := "x,name,y\n" + "".join(rows), encoding):
            yield text


def one_word_tables(words):
    """The hardest case: a single accented word among plain ones."""
    for word in sorted({case(word) for word in words if " " not in word for case in (str, str.upper)}):
        if fits(word, "cp1252"):
            yield "x,name,y\n" + f"12,{word},no\n3,other,yes\n" * 5


def misread(texts, encoding):
    count = 0
    for text in texts:
        content = text.encode(encoding)
        count += content.decode(detect_encoding(content, "The table"), errors="replace") != text
    return f"{count:,} of {len(texts):,}"


def main():
    vocabularies = [SIGNS, *(accented_words(language, "cp1252") for language in WESTERN)]
    western = [text for words in vocabularies for text in tables(words, "cp1252")]
    western += one_word_tables([word for words in vocabularies for word in words])
    print(f"cp1252: {misread(western, 'cp1252')} tables misread")
    for encoding, language in OTHERS.items():
        own = list(tables(accented_words(language, encoding), encoding))
        print(f"{encoding}: {misread(own, encoding)} tables misread")


if __name__ == "__main__":
    main()
