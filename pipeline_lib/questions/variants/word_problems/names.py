"""Giving a story's people other names, of the same gender so that its pronouns stay right."""

import re
from random import Random

_GIRLS = """
Aisha Alice Amara Amy Ana Anna Bella Carla Chloe Clara Daisy Diana Elena Ella Emily Emma Eva Fatima Freya Hana Hannah
Imani Isabel Jasmine Julia Kate Keiko Laura Layla Leah Lena Lily Lucia Lucy Maria Maya Mei Mia Nadia Naomi Nina Nora
Olivia Priya Rosa Ruth Sara Sofia Tara Tessa Yara Zara Zoe
"""
_BOYS = """
Aaron Adam Ahmed Amir Andre Anton Arjun Ben Caleb Carlos Daniel David Diego Elias Eric Ethan Felix Finn George Hassan
Henry Hugo Ian Isaac Ivan Jack Jamal Jonah Jose Kenji Kofi Leo Liam Luis Luke Marco Mateo Nathan Noah Oliver Omar
Oscar Pablo Paul Peter Rafael Ravi Ryan Simon Theo Tom Victor Yusuf
"""
_OTHER_GIRLS = """
Abby Abigail Alyssa Amanda Amelia Angela Ann Anne Annie Ashley Audrey Ava Barbara Becky Beth Betty Bianca Brenda
Bridget Carmen Carol Caroline Cathy Charlotte Cheryl Christine Cindy Claire Connie Debby Diane Donna Dora Dorothy
Elizabeth Ellen Erica Erin Faye Fiona Gina Gloria Grace Gwen Haley Hazel Heather Helen Hillary Irene Isabella Isha Ivy
Jane Janet Janice Janine Jenna Jennifer Jenny Jessica Jill Joan Joanne Joyce Judy Julie Karen Katie Kelly Kendra Kylie
Lana Lauren Laurie Lexie Linda Lisa Liz Liza Lizzie Maddie Madeline Maggie Malia Mandy Mara Margaret Marie Marla
Martha Mary Meg Megan Melanie Melissa Melody Michelle Molly Monica Nancy Natalia Natalie Nicole Paige Pam Patricia
Paula Phyllis Rachel Rebecca Rita Robyn Sally Samantha Sandra Sarah Sharon Sheila Shiela Sophia Sophie Stella
Stephanie Sue Susan Susie Tess Tiffany Tina Valerie Vanessa Veronica Wendy
"""
_OTHER_BOYS = """
Alan Albert Allen Andrew Andy Anthony Arthur Benjamin Benny Bert Billy Bob Bobby Brad Brandon Brett Brian Bruce Bryan
Carl Charles Chuck Cody Cole Colton Craig Dan Danny Dave Dennis Derek Dev Doug Dylan Edward Evan Frank Fred Gary Gavin
Greg Harry Jacob Jake James Jared Jason Javier Jeff Jeremy Jerry Jim Jimmy Joe Joey John Johnny Jon Joseph Josh Joshua
Juan Julian Justin Kaleb Keith Ken Kevin Kyle Larry Lucas Marcus Mario Mark Martin Matt Matthew Max Michael Miguel
Mike Mitchell Ned Nick Patrick Pete Phil Philip Ralph Randy Ray Richard Rick Rob Robert Roger Ron Ronald Roy Samuel
Scott Sean Stanley Stephen Steve Steven Ted Thomas Tim Timothy Todd Tommy Tony Travis Trevor Tyler Walter Warren
William Zach Zachary
"""
_EITHER = "Alex Casey Charlie Chris Jamie Jean Jess Jesse Jordan Kim Lee Morgan Pat Riley Robin Sam Sandy Taylor Terry"

_REPLACEMENTS = {name: _GIRLS.split() for name in (_GIRLS + " " + _OTHER_GIRLS).split()}
_REPLACEMENTS |= {name: _BOYS.split() for name in (_BOYS + " " + _OTHER_BOYS).split()}
_KNOWN = frozenset([*_REPLACEMENTS, *_EITHER.split()])

CAPITALISED = re.compile(r"\b[A-Z][a-z]+\b")
_OPENING_WORDS = """
After And Aunt Before But Did Does For Help How If Later Now On Since So Then Today Uncle When While Will Yesterday
Find Both Calculate Halloween Christmas Monday Tuesday Wednesday Thursday Friday Saturday Sunday
"""
_OPENERS = frozenset(_OPENING_WORDS.split())
"""Words with a capital that may come before a first name. After any other, a name may be a surname."""
_TITLE = r"(?:Mr|Mrs|Ms|Miss|Dr|St|Saint|Lake|Mount|San|Santa|King|Queen|[Tt]he|[Aa]n?)\.?"


def people_in(text: str) -> list[str]:
    """List the first names in a text, once each."""
    return list(dict.fromkeys(word for word in CAPITALISED.findall(text) if word in _KNOWN))


def replaceable_names(text: str) -> list[str]:
    """List the names of known gender that are nowhere part of a longer name, a title or an instruction."""
    names = []
    for name in people_in(text):
        is_more = re.search(rf"\b{_TITLE} {name}\b|\b{name}(?:'s)? [A-Z]|\b{name}' |\b{name} (?:the|each) ", text)
        is_a_surname = any(word not in _OPENERS for word in re.findall(rf"\b([A-Z][A-Za-z]+) {name}\b", text))
        is_also_a_word = re.search(rf"\b{name.lower()}\b|\b{name}s\b|\b{name}’ ", text)
        if name in _REPLACEMENTS and not is_more and not is_a_surname and not is_also_a_word:
            names.append(name)
    return names


def recast(names: list[str], text: str, rng: Random) -> dict[str, str]:
    """Choose a new name for each, unlike the others and unlike any in the text."""
    cast: dict[str, str] = {}
    for name in names:
        choice = rng.choice(_REPLACEMENTS[name])
        if choice not in text and choice not in cast.values():
            cast[name] = choice
    return cast


def rename(text: str, cast: dict[str, str]) -> str:
    return CAPITALISED.sub(lambda match: cast.get(match[0], match[0]), text) if cast else text
