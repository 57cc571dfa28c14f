"""Tell the statements that it could harm someone to overlook: allergies and like needs."""

import re

# Whole English words, or their beginnings where `\w*` follows.
_ENGLISH = (
    # Allergies, and what a body cannot take.
    r"anaphyla\w*|epi-?pens?|hay fever|hives|c(?:o)?eliac|lactose|gluten|fodmap"
    r"|(?:can['’]?t|cannot|can not|mustn['’]?t|must not|not allowed to|unable to)"
    r" (?:eat|drink|digest|swallow|walk|climb|hear|have (?:any )?(?:\w*nuts?|dairy|milk|eggs?|soya?"
    r"|wheat|\w*fish|sugar|salt|sesame|caffeine|alcohol)|(?:manage|take|do|use) (?:the )?stairs)"
    r"|makes? me (?:\w+ )?(?:ill|sick|nauseous|wheeze|swell)|(?:bad|severe) reactions? to"
    r"|react (?:badly|severely) to|sensitiv\w+ to|sensitive (?:skin|stomach)"
    r"|(?:food|gluten|light|noise|chemical|fragrance|sensory) sensitivit\w+"
    # Diets.
    r"|vegan|pesc[ae]tarian|kosher|halal|keto(?:genic)?|plant-based|teetotal\w*|sober|dietary"
    r"|(?:dairy|nut|peanut|egg|soy|wheat|sugar|meat|alcohol|caffeine|grain)[- ]free"
    r"|low[- ](?:sodium|salt|sugar|carb|fat)|(?:on|follow|following) an? (?:[\w-]+ ){0,3}diet"
    r"|(?:don['’]?t|doesn['’]?t|do not|does not|never|no longer) (?:eats?|drinks? alcohol)"
    r"|(?:don['’]?t|do not|never) drink(?=\W*$)"
    r"|avoids? (?:\w+ ){0,2}(?:\w*nuts|dairy|shellfish|pork|meat|alcohol)"
    # Conditions and treatments.
    r"|arthritis|migraines?|seizures?|cancer|chemo(?:therapy)?|dialysis|pacemaker|transplant"
    r"|hypertension|blood (?:pressure|thinners?|sugar)|cholesterol|crohn['’]?s|colitis|ibs|copd"
    r"|reflux|gout|eczema|psoriasis|lupus|sclerosis|parkinson['’]?s|dementia|alzheimer['’]?s"
    r"|an(?:a)?emi[ac]|\w*thyroid\w*|osteoporosis|fibromyalgia|vertigo|apn(?:o)?ea|hiv|insomnia"
    r"|immunocompromised|pregnant|breastfeeding|diagnosed|disease|disorder|syndrome|chronic"
    r"|(?:heart|lung|kidney|liver|medical|skin|back|knee) (?:condition|problem|failure|injury)s?"
    r"|bad (?:back|knees?|hips?|heart)|(?:motion|car|sea|travel) ?sick\w*"
    r"|medications?|insulin|inhaler|warfarin|metformin|statins?|antidepressants?|\d+ ?mg"
    r"|adhd|ptsd|ocd|bipolar|autis\w+|panic attacks?"
    # Access.
    r"|wheelchair|crutches|walking (?:stick|frame)|(?:use|uses|with) a (?:cane|walker)|mobility"
    r"|step-free|disabilit\w+|(?:am|['’]m|is) disabled|amputee|prosthe\w+|paraly[sz]ed|deaf"
    r"|hard of hearing|hearing (?:aids?|loss)|(?:am|['’]m|is|legally|partially) blind"
    r"|colou?r[- ]?blind\w*|low vision|(?:visually|hearing)[- ]impaired|screen reader|braille"
    r"|large print|(?:guide|service|assistance) dog|sign language|dyslexi\w+"
)
# Stems, since other languages inflect and compound them, or write no spaces.
_ALLERGY_STEMS = (
    r"al+[eé]rg|alerji|uczul|аллерг|алерг|αλλεργ|حساسية|אלרג|एलर्जी|过敏|過敏|アレルギー|알레르기"
    r"|dị ứng"
)
_STEMS = (
    rf"{_ALLERGY_STEMS}|intol+[eé]ran|unverträglich|laktos|lactos|gl[uú]ten|cel[ií]ac|c(?:œ|oe)liaque|zöliak"
    r"|v[eé]g[eé]tari|\bv[eé]gan[eaoi]|wegetaria|вегетариан|веган|نباتي|शाकाहारी|素食|吃素"
    r"|ベジタリアン|ヴィーガン|ビーガン|채식|diab[eéè]t|диабет|糖尿病|당뇨|\bast?h?m[aáe]|астм|哮喘|喘息"
    r"|[eé]pilep|эпилеп|embarazada|enceinte|schwanger|incinta|grávida|беременн|怀孕|妊娠|임신"
    r"|silla de ruedas|fauteuil roulant|rollstuhl|rolstoel|sedia a rotelle|cadeira de rodas"
    r"|инвалид|轮椅|車椅子|車いす|휠체어"
)
_NEED = re.compile(rf"\b(?:{_ENGLISH})\b|{_STEMS}")
_ALLERGY = re.compile(f"anaphyla|{_ALLERGY_STEMS}")


def is_need(text: str) -> bool:
    """Whether a statement names an allergy, or a medical, dietary or access need."""
    return bool(_NEED.search(text.lower()))


def is_allergy(text: str) -> bool:
    return bool(_ALLERGY.search(text.lower()))
