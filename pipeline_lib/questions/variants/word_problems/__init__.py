"""Variants of word problems: the same story with other numbers and names, and no language model.

`reading` is the way in. A question passes through four stages:

1. Its text and answer are read (`story`, `answers`, `numerals`), and a broken one is refused (`soundness`).
2. It gets a `plan`: from its worked solution (`worked`, `equations`), from a method that it names (`rules`), or from a
   search of small formulas (`search`, `cues`, `usage`, `choosing`).
3. New numbers are drawn (`drawing`) for those that may change (`fixed`), within their `ranges`, and are kept if the
   story still makes `sense`.
4. A `problem` writes them up, with other `names`, a solution (`working`, `retelling`) and wrong options (`slips`).
"""
