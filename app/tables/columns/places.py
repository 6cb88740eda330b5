"""Tells codes of places, among which NA is one more, from other short labels."""

import re

_REGION = re.compile(r"EMEA|APAC|APJ|LATAM|AMER|ASIA|MEA|EUR")
# ISO 3166's countries, the continents, and UK.
_CODES = (
    "AD AE AF AG AI AL AM AN AO AP AQ AR AS AT AU AW AX AZ BA BB BD BE BF BG BH BI BJ BL BM BN BO "
    "BQ BR BS BT BV BW BY BZ CA CC CD CF CG CH CI CK CL CM CN CO CR CU CV CW CX CY CZ DE DJ DK DM "
    "DO DZ EC EE EG EH ER ES ET EU FI FJ FK FM FO FR GA GB GD GE GF GG GH GI GL GM GN GP GQ GR GS "
    "GT GU GW GY HK HM HN HR HT HU ID IE IL IM IN IO IQ IR IS IT JE JM JO JP KE KG KH KI KM KN KP "
    "KR KW KY KZ LA LB LC LI LK LR LS LT LU LV LY MA MC MD ME MF MG MH MK ML MM MN MO MP MQ MR MS "
    "MT MU MV MW MX MY MZ NC NE NF NG NI NL NO NP NR NU NZ OC OM PA PE PF PG PH PK PL PM PN PR PS "
    "PT PW PY QA RE RO RS RU RW SA SB SC SD SE SG SH SI SJ SK SL SM SN SO SR SS ST SV SX SY SZ TC "
    "TD TF TG TH TJ TK TL TM TN TO TR TT TV TW TZ UA UG UK UM US UY UZ VA VC VE VG VI VN VU WF WS "
    "YE YT ZA ZM ZW"
)


def are_places(labels: list[str]) -> bool:
    if any(map(_REGION.fullmatch, labels)):
        return True
    pairs = {label for label in labels if len(label) == 2}
    # Beside one word, NO and SI are likelier answers than Norway and Slovenia.
    return pairs <= set(_CODES.split()) and 2 * len(pairs - {"NO", "SI"}) >= len(labels) > 0
