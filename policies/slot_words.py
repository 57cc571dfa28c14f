"""The word lists with which `slots` tells a place, a job or a car from anything else.

They are model-written, in lower case, and a hyphen stands for a space.
"""

import re


def _listed(names: str) -> frozenset[str]:
    return frozenset(name.replace("-", " ") for name in names.split())


_CITIES = """
    argentina: buenos-aires; australia: sydney melbourne brisbane perth adelaide canberra;
    austria: vienna graz salzburg; belgium: brussels antwerp ghent; brazil: são-paulo sao-paulo rio;
    canada: toronto vancouver montreal ottawa calgary; chile: santiago; colombia: bogota medellin;
    china: beijing shanghai shenzhen; czechia: prague brno; denmark: copenhagen aarhus;
    egypt: cairo; finland: helsinki; france: paris lyon marseille toulouse bordeaux nantes;
    germany: berlin munich hamburg cologne frankfurt leipzig stuttgart dresden; greece: athens;
    hungary: budapest; india: delhi mumbai bangalore bengaluru chennai hyderabad pune kolkata;
    indonesia: jakarta; ireland: dublin cork galway; israel: tel-aviv; kenya: nairobi;
    italy: rome milan naples turin florence bologna; japan: tokyo osaka kyoto; korea: seoul busan;
    mexico: mexico-city guadalajara; netherlands: amsterdam rotterdam utrecht; nigeria: lagos;
    new-zealand: auckland wellington; norway: oslo bergen; peru: lima; philippines: manila;
    poland: warsaw krakow; portugal: lisbon porto braga; romania: bucharest; russia: moscow;
    south-africa: cape-town johannesburg; spain: madrid barcelona valencia seville malaga;
    sweden: stockholm gothenburg; switzerland: zurich geneva basel; thailand: bangkok;
    turkey: istanbul ankara; ukraine: kyiv; vietnam: hanoi; uae: dubai; taiwan: taipei;
    uk: london manchester leeds bristol liverpool edinburgh glasgow cardiff belfast;
    usa: new-york los-angeles chicago houston seattle boston austin denver miami san-francisco
    san-diego atlanta dallas portland phoenix philadelphia nashville detroit
"""
COUNTRY_OF = {
    city: country.strip().replace("-", " ")
    for country, cities in (entry.split(":") for entry in _CITIES.split(";"))
    for city in _listed(cities)
}
COUNTRIES = frozenset(COUNTRY_OF.values())
WIDE_REGIONS = _listed("""
    europe asia africa america north-america south-america scandinavia bay-area midwest
""")
# Any of these may hold a town, or lie in a country. Only the wide ones overlap each other.
REGIONS = WIDE_REGIONS | _listed("""
    england scotland wales bavaria catalonia tuscany ontario quebec british-columbia alberta
    alabama alaska arizona arkansas california colorado connecticut delaware florida georgia hawaii
    idaho illinois indiana iowa kansas kentucky louisiana maine maryland massachusetts michigan
    minnesota mississippi missouri montana nebraska nevada new-hampshire new-jersey new-mexico
    north-carolina north-dakota ohio oklahoma oregon pennsylvania rhode-island south-carolina
    south-dakota tennessee texas utah vermont virginia washington west-virginia wisconsin wyoming
    bangladesh bulgaria croatia estonia ethiopia ghana iceland iran latvia lithuania malaysia
    morocco pakistan saudi-arabia serbia slovakia slovenia sri-lanka tanzania uganda uruguay
""")
PLACE_ALIASES = {
    **dict.fromkeys(("us", "united states", "states"), "usa"),
    **dict.fromkeys(("united kingdom", "britain", "great britain"), "uk"),
    **dict.fromkeys(("nyc", "new york city", "brooklyn", "manhattan"), "new york"),
    **{"la": "los angeles", "sf": "san francisco", "holland": "netherlands", "lisboa": "lisbon"},
    **dict.fromkeys(("deutschland", "alemania", "duitsland"), "germany"),
    **dict.fromkeys(("españa", "spanien", "spanje"), "spain"),
    **{"österreich": "austria", "frankreich": "france", "francia": "france", "italia": "italy"},
    **{"nederland": "netherlands", "belgië": "belgium", "méxico": "mexico", "perú": "peru"},
    **{"sevilla": "seville", "roma": "rome", "milano": "milan", "wien": "vienna"},
    **{"münchen": "munich", "köln": "cologne", "south korea": "korea", "new delhi": "delhi"},
}
# Endings that towns have, and tools or methods hardly ever.
LIKE_A_TOWN = re.compile(
    r"(?:ville|burgh?|bury|borough|[cs]h?ester|field|ford|ham|mouth|wich|ington|ampton|town|dale"
    r"|stadt|dorf|(?<!tele)(?<!pass)(?<!air)(?<!re)(?<!im)(?<!ex)port| (?:beach|springs|falls))$"
)
# What else people move to, or live in.
NOT_PLACES = _listed("""
    python java rust go golang ruby rails kotlin swift scala typescript javascript react vue angular
    svelte django flask node postgres mongo redis kafka docker kubernetes terraform azure heroku
    vercel cloudflare linux ubuntu debian arch fedora windows mac android chrome firefox safari vim
    neovim emacs code git jira slack teams notion obsidian excel outlook gmail figma spotify signal
    google microsoft apple amazon meta facebook netflix verizon vodafone sales marketing finance
    engineering product design support management operations team department office branch floor
    room desk plan tier premium pro version chapter step level phase section stage shift hotel
    monday tuesday wednesday thursday friday saturday sunday january february march april may june
    july august september october november december
""")
OCCUPATIONS = _listed("""
    accountant administrator analyst architect assistant attorney banker barista bartender builder
    carpenter cashier ceo cfo chef clerk consultant contractor cto dentist designer developer
    director doctor editor electrician engineer farmer firefighter freelancer intern journalist
    lawyer lead lecturer librarian manager mechanic midwife nurse officer paramedic pharmacist
    physician physiotherapist pilot plumber professor programmer psychologist receptionist recruiter
    researcher scientist secretary solicitor student supervisor surgeon teacher technician therapist
    translator vet waiter waitress worker
""")
CAR_MAKES = _listed("""
    audi bmw byd chevrolet chevy citroen dacia dodge fiat ford honda hyundai jaguar jeep kia lexus
    mazda mercedes mini mitsubishi nissan opel peugeot polestar porsche renault rivian skoda subaru
    suzuki tesla toyota vauxhall volkswagen volvo
""")
# "My wife is French" names nobody.
NOT_NAMES = _listed("""
    african american arab asian australian black brazilian british buddhist canadian catholic
    chinese christian danish dutch english european filipino french german greek hindu indian irish
    italian japanese jewish korean mexican muslim nigerian norwegian ok polish portuguese russian
    scottish sikh spanish swedish swiss thai turkish ukrainian vietnamese welsh
""")
PEOPLE = _listed("manager boss landlord dentist doctor gp")
STATES = _listed("""
    amazing awesome back bad broken busy cancelled cheap closed closing coming dead dirty down due
    expensive far fine getting going gone good great hard late lost missing nearby new off open out
    over playing ruined sick sold still terrible touring unavailable up what worn
""")
# Each verb of habit, then its forms for "she" and after "I stopped".
HABITS = [
    forms.split("/")
    for forms in _listed("""
        attend/attends/attending bake/bakes/baking collect/collects/collecting cook/cooks/cooking
        commute/commutes/commuting cycle/cycles/cycling dance/dances/dancing do/does/doing
        drink/drinks/drinking drive/drives/driving eat/eats/eating enjoy/enjoys/enjoying
        go/goes/going have/has/having jog/jogs/jogging like/likes/liking live/lives/living
        love/loves/loving hate/hates/hating dislike/dislikes/disliking own/owns/owning
        meditate/meditates/meditating paint/paints/painting play/plays/playing run/runs/running
        practice/practices/practicing practise/practises/practising prefer/prefers/preferring
        ride/rides/riding sing/sings/singing smoke/smokes/smoking study/studies/studying
        swim/swims/swimming take/takes/taking teach/teaches/teaching use/uses/using
        vape/vapes/vaping volunteer/volunteers/volunteering watch/watches/watching
        wear/wears/wearing work/works/working
    """)
]
