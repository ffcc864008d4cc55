"""Makes `data/ports.csv`: `python -m pilotage_envs.ship.port_table searoute/data/ports.geojson`.

The amendments below are model-made. They cover well-known ports that the source lacks, misspells,
misplaces or lists under an old name or another port's code.
"""

import csv
import json
import sys
from pathlib import Path

import shapely

from pilotage_envs.ship.chart import load_chart
from pilotage_envs.ship.ports import TABLE

_COASTAL_DEG = 0.15

# The name to show, then others. The source's own name stays as one of them.
_NAMES = {
    "BEANR": "Antwerp", "BEZEE": "Zeebrugge", "BRRIO": "Rio de Janeiro",
    "SEGOT": "Gothenburg|Göteborg", "ITGOA": "Genoa", "ITNAP": "Naples", "ITVCE": "Venice|Venezia",
    "PTLIS": "Lisbon", "KRPUS": "Busan", "INCCU": "Kolkata",
    "VNSGN": "Ho Chi Minh City|Ho Chi Minh|Saigon", "MYPKG": "Port Klang", "UAODS": "Odesa",
    "PFPPT": "Papeete|Tahiti", "PAONX": "Colón", "GRPIR": "Piraeus|Piraievs|Athens",
    "RULED": "Saint Petersburg|Sankt-Peterburg", "BDCGP": "Chattogram", "PHCEB": "Cebu",
    "USNYC": "New York|New York City", "FRDKK": "Dunkerque|Dunkirk", "FRFOS": "Fos-sur-Mer|Fos",
    "HRRJK": "Rijeka", "IDMAC": "Makassar", "INCOK": "Kochi", "DZALG": "Algiers", "ZAZBA": "Ngqura",
    "ZAPLZ": "Port Elizabeth|Gqeberha", "EGSOK": "Ain Sokhna|Sokhna", "AEKLF": "Khor Fakkan",
    "BHBAH": "Bahrain|Manama", "KWKWI": "Kuwait|Kuwait City", "MMRGN": "Yangon|Rangoon",
    "IDBOA": "Benoa|Bali", "JPHKT": "Hakata|Fukuoka", "CKRAR": "Avatiu|Rarotonga",
    "RUPKC": "Petropavlovsk-Kamchatsky|Petropavlovsk", "PECLL": "Callao|Lima", "BRCAB": "Cabedelo",
    "BRITQ": "Itaqui|São Luís", "ANWIL": "Willemstad|Curaçao", "CRLIO": "Puerto Limón|Limón",
    "BMBDA": "Hamilton|Bermuda", "BBBGI": "Bridgetown|Barbados", "AGSJS": "St. Johns|Antigua",
    "VICHA": "Charlotte Amalie|St Thomas", "ANPHI": "Philipsburg|Sint Maarten|St Maarten",
    "MQFDF": "Fort-de-France|Martinique", "GDSTG": "St George's|Grenada", "FOTHO": "Tórshavn",
    "KYGEC": "George Town|Grand Cayman", "NOKRS": "Kristiansand", "NLVLI": "Vlissingen|Flushing",
    "FRLRH": "La Rochelle", "GBLEI": "Leith|Edinburgh", "GBGLA": "Glasgow", "PTOPO": "Porto|Oporto",
    "ESPMI": "Palma|Palma de Mallorca", "ESSCT": "Santa Cruz de Tenerife|Tenerife|Santa Cruz",
    "PTFNC": "Funchal|Madeira", "CVPGR": "Mindelo", "CVRAI": "Praia", "ITLIV": "Livorno|Leghorn",
    "ITCVV": "Civitavecchia|Rome", "ITSIR": "Siracusa|Syracuse", "GRJMK": "Mykonos",
    "GRSKG": "Thessaloniki|Salonica", "SYTTS": "Tartus", "LYMRA": "Misrata", "MGMJN": "Mahajanga",
    "REPDG": "Pointe des Galets|Réunion", "PAPTY": "Panama City", "CRMOB": "Moín",
    "USLAX": "Los Angeles|San Pedro", "BRSEP": "Itaguaí", "NOAES": "Ålesund", "UAYUZ": "Pivdennyi",
    "GNKMR": "Kamsar", "INTRV": "Vizhinjam", "IDBUR": "Batu Ampar|Batam", "IDCXP": "Cilacap",
    "KRPTK": "Pyeongtaek", "KRMOK": "Mokpo", "KRKUV": "Gunsan", "AUBTB": "Port Botany",
    "SHSHN": "Jamestown|Saint Helena", "CNZHA": "Zhanjiang", "CNNGB": "Ningbo|Ningbo-Zhoushan",
    "INNSA": "Nhava Sheva|Jawaharlal Nehru|JNPT", "SCPOV": "Port Victoria|Victoria",
    "VNHPH": "Haiphong|Hai Phong", "IDSUB": "Surabaya|Tanjung Perak", "MATNG": "Tangier|Tanger",
    "DERSK": "Rostock|Warnemünde", "DKHLS": "Helsingør", "INVAD": "Vadinar", "MEBAR": "Bar",
    "NLRTM": "Rotterdam|Europoort|Maasvlakte", "USSAB": "Sabine Pass", "EGSKT": "Sidi Kerir",
}  # fmt: skip
_CODES = {
    ("USPWM", "Portland"): "USPDX", ("ASPGO", "Panama"): "PAPTY", ("EG", "Ras Budran"): "",
    ("IDCHN", "Duncannon"): "", ("CHERN", "Chernihiv"): "", ("ZAPOR", "Zaporizhzhia"): "",
    ("CNSHG", "Sanshan"): "", ("USRIC", "Richmond"): "USRCH", ("USPAE", "Palmdale"): "",
}  # fmt: skip
_SECOND_CODES = {
    "CNSHA": "CNSHG", "CNNGB": "CNNBG", "CNTSN": "CNTXG", "SADMN": "SADMM", "CNTAO": "CNQDG",
    "CNYAN": "CNYSN", "JOAQB": "JOAQJ", "CSKOT": "MEKOT",
}  # fmt: skip
_MISSISSIPPI = {"USBTR", "USBUS", "USGDH", "USMAR", "USMSY", "USNEW", "USOST", "USPLQ"}
_LEFT_OUT = {"GBWHG", "USAVO", "USDES", "USGRL", "USSTR"}
"""Inland towns that the source has at some other port."""
_ENTRANCES = {"COCTG": (-75.585, 10.315), "NLRTM": (4.05, 51.99)}
_ENTRANCES |= {"OMSOH": (56.63, 24.5), "IRBND": (56.07, 27.1), "COPBO": (-71.96, 12.26)}
_ENTRANCES |= dict.fromkeys(_MISSISSIPPI, (-89.44, 28.89))
"""The (lon, lat) of the only way in, where the nearest water on the chart is not that way."""
_MISPLACED = {
    "ARSFN": (-60.70, -31.65), "AUGTE": (136.42, -13.86), "AUTR0": (142.20, -10.50),
    "BRARE": (-37.13, -4.95), "BRJPA": (-34.84, -6.97), "BRNVT": (-48.65, -26.89),
    "CASJF": (-52.70, 47.56), "CNHAK": (110.28, 20.03), "CRSJO": (-84.08, 9.93),
    "GRMET": (21.70, 36.82), "IDBOA": (115.21, -8.75), "IDTJQ": (107.63, -2.75),
    "JPHIC": (140.62, 36.41), "JPKSM": (140.69, 35.93), "KRKAN": (127.70, 34.90),
    "LKMAT": (80.55, 5.94), "LKNEG": (79.83, 7.21), "MYLBU": (115.24, 5.28),
    "NRYAR": (166.92, -0.55), "PAMIT": (-79.88, 9.36), "PEATI": (-73.69, -16.23),
    "RELPT": (55.29, -20.93), "TCPLS": (-72.27, 21.74), "USPIT": (-80.00, 40.44),
    "VCCRP": (-61.25, 13.17), "VEGUA": (-64.63, 10.23), "VIPAX": (-64.77, 17.70),
    "USPAE": (-122.22, 47.98), "USSPT": (-82.63, 27.76), "CNBAY": (122.10, 40.30),
}  # fmt: skip
"""The (lon, lat) of ports that the source has at a namesake, or with a wrong sign or fraction."""
_SECOND_ENTRIES = {"CNHKG", "CSBAR"}
"""Of ports that the source also has under their own code, and at their harbour."""
_ADDED = (
    ("TOTBU", "Nuku'alofa|Tonga", "Tonga", -21.13, -175.18),
    ("EGSUZ", "Suez", "Egypt", 29.94, 32.56),
    ("MAPTM", "Tanger Med", "Morocco", 35.89, -5.50),
    ("GLGOH", "Nuuk", "Greenland", 64.17, -51.72),
    ("SJLYR", "Longyearbyen", "Svalbard", 78.23, 15.60),
    ("GBDVR", "Dover", "United Kingdom", 51.12, 1.33),
    ("GBMLF", "Milford Haven", "United Kingdom", 51.70, -5.05),
    ("FRCQF", "Calais", "France", 50.97, 1.85),
    ("FRCER", "Cherbourg", "France", 49.65, -1.62),
    ("FRNTE", "Nantes", "France", 47.20, -1.58),
    ("FRSNR", "Saint-Nazaire", "France", 47.27, -2.20),
    ("FRTLN", "Toulon", "France", 43.11, 5.92),
    ("ITBDS", "Brindisi", "Italy", 40.65, 17.97),
    ("GRGPA", "Patras", "Greece", 38.25, 21.73),
    ("PTPDL", "Ponta Delgada", "Portugal", 37.74, -25.66),
    ("ILETH", "Eilat", "Israel", 29.53, 34.94),
    ("SAYNB", "Yanbu", "Saudi Arabia", 24.07, 38.05),
    ("IQBSR", "Basra", "Iraq", 30.55, 47.81),
    ("LKHBA", "Hambantota", "Sri Lanka", 6.12, 81.11),
    ("ZASDB", "Saldanha Bay", "South Africa", -33.03, 17.97),
    ("USVDZ", "Valdez", "United States", 61.11, -146.36),
    ("HNAMP", "Amapala", "Honduras", 13.29, -87.66),
    ("PEPIO", "Pisco", "Peru", -13.80, -76.29),
    ("ZAMZY", "Mossel Bay", "South Africa", -34.18, 22.15),
    ("OMDQM", "Duqm", "Oman", 19.67, 57.71),
    ("IRKHK", "Kharg Island", "Iran", 29.23, 50.33),
    ("THHKT", "Phuket", "Thailand", 7.82, 98.40),
    ("MYMKZ", "Malacca|Melaka", "Malaysia", 2.19, 102.24),
    ("TLDIL", "Dili", "Timor-Leste", -8.55, 125.57),
    ("MPSPN", "Saipan", "Northern Mariana Islands", 15.23, 145.73),
    ("USJNU", "Juneau", "United States", 58.30, -134.41),
    ("USITO", "Hilo", "United States", 19.73, -155.06),
    ("USPNS", "Pensacola", "United States", 30.40, -87.21),
    ("USEYW", "Key West", "United States", 24.55, -81.81),
    ("USPVD", "Providence", "United States", 41.80, -71.39),
    ("GBPME", "Portsmouth", "United Kingdom", 50.81, -1.09),
    ("FRSML", "Saint-Malo", "France", 48.64, -2.03),
    ("FRLRT", "Lorient", "France", 47.73, -3.36),
    ("FRNCE", "Nice", "France", 43.69, 7.29),
    ("FRBIA", "Bastia", "France", 42.70, 9.45),
    ("ESLCG", "A Coruña|La Coruña", "Spain", 43.36, -8.39),
    ("ESHUV", "Huelva", "Spain", 37.20, -6.93),
    ("ESLEI", "Almería", "Spain", 36.83, -2.47),
    ("PTHOR", "Horta", "Portugal", 38.53, -28.62),
    ("GRJTR", "Santorini|Thira", "Greece", 36.39, 25.43),
    ("AUGET", "Geraldton", "Australia", -28.78, 114.60),
    ("GRKVA", "Kavala", "Greece", 40.93, 24.41),
    ("USILM", "Wilmington", "United States", 34.20, -77.95),
    ("USLCH", "Lake Charles", "United States", 30.22, -93.25),
    ("USHVN", "New Haven", "United States", 41.29, -72.91),
    ("USEKA", "Eureka", "United States", 40.80, -124.18),
    ("USPBI", "Palm Beach", "United States", 26.77, -80.05),
    ("USANP", "Annapolis", "United States", 38.98, -76.48),
    ("BRPMA", "Ponta da Madeira", "Brazil", -2.56, -44.38),
    ("", "Açu", "Brazil", -21.83, -41.00),
    ("GBSUL", "Sullom Voe", "United Kingdom", 60.46, -1.29),
    ("GBNCL", "Newcastle upon Tyne|Newcastle|Tyne", "United Kingdom", 54.99, -1.45),
    ("NLTNZ", "Terneuzen", "Netherlands", 51.34, 3.82),
    ("DEEME", "Emden", "Germany", 53.35, 7.20),
    ("DETRV", "Travemünde", "Germany", 53.95, 10.86),
    ("RUSAB", "Sabetta", "Russia", 71.28, 72.07),
    ("RUKZM", "Kozmino", "Russia", 42.72, 133.02),
    ("TRCEY", "Ceyhan", "Turkey", 36.87, 35.93),
    ("TRCKZ", "Çanakkale", "Turkey", 40.15, 26.40),
    ("NGLKK", "Lekki", "Nigeria", 6.42, 4.00),
    ("AEKHL", "Khalifa Port", "United Arab Emirates", 24.81, 54.65),
    ("AERUW", "Ruwais", "United Arab Emirates", 24.14, 52.73),
    ("INDMA", "Dhamra", "India", 20.82, 86.97),
    ("LKTRR", "Trincomalee", "Sri Lanka", 8.56, 81.22),
    ("KRCJU", "Jeju", "South Korea", 33.52, 126.54),
    ("JPSSB", "Sasebo", "Japan", 33.16, 129.71),
    ("PWROR", "Koror", "Palau", 7.33, 134.46),
    ("PFNHV", "Nuku Hiva", "French Polynesia", -8.92, -140.10),
    ("NOGNR", "Geiranger", "Norway", 62.10, 7.20),
    ("DEPUT", "Puttgarden", "Germany", 54.51, 11.23),
    ("HNRTB", "Roatán", "Honduras", 16.31, -86.55),
    ("SAJUT", "Juaymah", "Saudi Arabia", 26.93, 50.04),
    ("", "Basrah Oil Terminal|Al Basrah Oil Terminal", "Iraq", 29.68, 48.81),
    ("", "Louisiana Offshore Oil Port|LOOP", "United States", 28.88, -90.02),
    ("MYPGG", "Pengerang", "Malaysia", 1.33, 104.17),
    ("BHKBS", "Khalifa Bin Salman", "Bahrain", 26.20, 50.71),
    ("", "Dongjiakou", "China", 35.58, 119.78),
    ("", "Taboneo", "Indonesia", -3.70, 114.47),
    ("", "Prigorodnoye", "Russia", 46.62, 142.90),
    ("", "Jose Terminal", "Venezuela", 10.10, -64.86),
    ("GBBRX", "Brixham", "United Kingdom", 50.40, -3.51),
    ("", "Cape of Good Hope|Good Hope", "South Africa", -34.55, 18.40),
    ("", "Cape Horn", "Chile", -56.15, -67.30),
)


def convert(source: Path) -> None:
    rows = [(*row, 1) for row in _ADDED]
    outline = load_chart().outline
    features = json.loads(source.read_bytes())["features"]
    mains = [one["properties"] for one in features if one["properties"]["t"] == 1]
    abroad = {one["name"] for one in mains if not one["port"].startswith("US")}
    abroad |= {names.split("|")[0] for names in _NAMES.values()} | {"St Petersburg"}
    for feature in (one for one in features if one["properties"]["port"] not in _LEFT_OUT):
        about, (lon, lat) = feature["properties"], feature["geometry"]["coordinates"]
        code = _CODES.get((about["port"], about["name"]), about["port"])
        lon, lat = (_ENTRANCES | _MISPLACED).get(code, (lon, lat))
        shown = about["name"] + " (Southwest Pass)" * (code in _MISSISSIPPI)
        names = dict.fromkeys([*_NAMES.get(code, shown).split("|"), about["name"]])
        coastal = not outline.contains(shapely.Point(lon, lat).buffer(_COASTAL_DEG))
        country = about["cty"].replace("_", " ").title().replace(" And ", " and ")
        country = "Montenegro" if code in ("CSBAR", "CSKOT", "CSZEL") else country
        namesake = code.startswith("US") and about["name"] in abroad  # such as Oslo, Florida
        known = about["t"] == 1 or (coastal and not namesake)
        notable = int(known and code not in _SECOND_ENTRIES)
        rest = "|".join(names), country, round(lat, 4), round(lon, 4)
        rows.append((code, *rest, notable))
        if code in _SECOND_CODES:
            rows.append((_SECOND_CODES[code], *rest, 0))
    with TABLE.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([("code", "names", "country", "lat", "lon", "notable"), *sorted(rows)])


if __name__ == "__main__":
    convert(Path(sys.argv[1]))
