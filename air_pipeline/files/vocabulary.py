"""What columns are called in the wild."""

import re
import unicodedata
from functools import lru_cache

from air_pipeline.files.units import split_unit

# For each role, the likeliest name first. Names are folded: see `fold`.
_ROLES = {
    "station": "stationid stationcode siteid sitecode locationid aqsid ukairid "
    "airqualitystationeoicode airqualitystation stationnumber stationno sitenumber siteno stnid "
    "stncode idstation codestation codesite stationscode codigoestacion 监测点编码 站点编号 "
    "站点编码 站点代码 station stn site location estacion estacao stazione messstelle stacja 站点 "
    "监测点 測站 測定局 측정소코드 samplingpointid samplingpoint",
    "name": "stationname sitename locationname stationsname nomsite localsitename 监测点名称 "
    "站点名称 측정소명 airqualitystationname name nom nombre nome",
    "instrument": "poc sensorid sensorsid instrumentid instrument monitorid deviceid sensorindex "
    "sensor monitor device method methodcode instrumenttype channel",
    "zone": "timezone tz utcoffset gmtoffset",
    "latitude": "latitude lat latitud latitudine breite breitengrad 纬度 緯度 위도",
    "longitude": "longitude lon lng long longitud longitudine lange langengrad 经度 經度 경도",
    "variable": "parameter parametername pollutant pollutantname airpollutant variable species "
    "param component komponente schadstoff polluant contaminante parametro inquinante 污染物 測項 "
    "pollutantid type item",
    "value": "value concentration conc measurement samplemeasurement reading result hourlyvalue "
    "average mean avg wert messwert valeur valor valore 浓度",
    "unit": "unit units concunit unitsofmeasure unitofmeasurement uom einheit unite unidad 单位",
    "flag": "validity valid isvalid flag flags qcflag qc qaflag qa qcname quality qualityflag "
    "status validation",
    "issued": "issued issuetime issuedat issuedate forecastissued runtime inittime referencetime",
    "start": "start starttime startdate startdatetime datetimestart datetimebegin datetimefrom "
    "begin from fromdate datefrom periodstart hourbeginning hourstarting datededebut beginn",
    "end": "end endtime enddate enddatetime datetimeend datetimeto to todate dateto periodend "
    "hourending timeending datehourending datedefin ende",
    "datetime": "datetime timestamp dateandtime datehour validtime readingdatetime createdat "
    "observedat measuredat obstime zeitpunkt zeitstempel datumzeit fechahora dateheure datahora "
    "dataora 监测时间 日期时间 측정일시 ts dt epoch",
    "date": "date sampledate validdate datum fecha data dato jour 日期 дата",
    "clock": "time hour hr hourofday sampletime uhrzeit zeit stunde hora heure ora tijd uur "
    "godzina 时间 時間 小时 время",
    "year": "year yyyy yr jahr ano annee anno 年",
    "month": "month mo mon monat mes mois mese 月",
    "day": "day dd dy tag dia giorno 日",
    "minute": "minute min minuto 分",
}
ROLE_NAMES = {role: names.split() for role, names in _ROLES.items()}
TIME_ROLES = ("start", "end", "datetime", "date", "clock", "year", "month", "day", "minute")
# Ids only where nothing better is found: "id" is as often the number of the row.
WEAK_IDS = ("code", "id", "codigo", "city")

_VARIABLES = {
    "pm25": "pm25 pm2p5 pm2 pm25principal pm25localconditions fine fineparticles fineparticulate "
    "fineparticulatematter mp25 fsp 细颗粒物 88101 88502",
    "pm10": "pm10 mp10 rsp 可吸入颗粒物 81102",
    "no2": "no2 nitrogendioxide stickstoffdioxid dioxydedazote 二氧化氮 42602",
    "co": "co carbonmonoxide kohlenmonoxid 一氧化碳 42101",
    "o3": "o3 ozone ozon ozono 臭氧 44201",
    "so2": "so2 sulphurdioxide sulfurdioxide schwefeldioxid 二氧化硫 42401",
    "temperature": "temperature temp airtemperature airtemp temperature2m t2m at temperatur 气温",
    "pressure": "pressure pres press airpressure surfacepressure barometricpressure bp barpr 气压",
    "humidity": "humidity relativehumidity relativehumidity2m rh rhum 湿度",
    "wind_speed": "windspeed windspeed10m ws wspd wspm 风速",
    "wind_direction": "winddirection winddirection10m winddir wd wdir 风向",
    "precipitation": "precipitation precip prcp rain rainfall rf 降水",
    "boundary_layer_height": "boundarylayerheight blh pblh mixingheight",
    "cams_pm25": "camspm25",
}
VARIABLE_NAMES = {name: key for key, names in _VARIABLES.items() for name in names.split()}
FILLER = re.compile(
    r"(?<![a-z])(?:concentration|conc|value|mass|raw|hourly|measured|mean|average|avg|in|of|"
    r"particulate matter|particulates?|particles|feinstaub|1 ?h(?:r|our)?)(?![a-z])|浓度"
)
ZONE_WORDS = re.compile(
    r"(?<![a-z])(?:(?:utc|gmt)(?: ?[+-]\d\d?(?::?\d\d)?)?|local|lst|lt|standard)(?![a-z])"
    r"|(?<=time)(?:utc|local)$|^utc"
)
# Words that make "PM2.5 …" something other than an hourly concentration.
DERIVED = re.compile(
    r"(?<![a-z])(?:i?aqi|index|nowcast|\d+ ?h(?:rs?|ours?)?|daily|rolling|max(?:imum)?|min(?:imum)?"
    r"|std|sd|count|number|ratio|limit|forecast|flag|status|units?|q[ac]|valid(?:ity)?)(?![a-z])"
)


@lru_cache(maxsize=2**16)
def words(text: str) -> tuple[str, ...]:
    """The runs of letters and digits, in lower case and without accents."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return tuple(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", plain).casefold()))


@lru_cache(maxsize=2**16)
def fold(text: str) -> str:
    return "".join(words(text))


_ROLE_OF = {name: role for role, names in ROLE_NAMES.items() for name in names}


@lru_cache(maxsize=2**16)
def role_of(header: str) -> tuple[str, int]:
    """The role that a column's name suggests, or '', and the name's rank for that role."""
    text = header.casefold()
    bare = re.sub(r"[(\[].*", "", text)
    zoneless = fold(ZONE_WORDS.sub("", bare)) or "datetime" * bool(fold(bare))
    for name in (fold(text), fold(bare), zoneless, fold(split_unit(text)[0])):
        if role := _ROLE_OF.get(name):
            return role, ROLE_NAMES[role].index(name)
    return "", 0


@lru_cache(maxsize=2**16)
def variable_of(text: str) -> str:
    """The variable that the text names, with or without a unit, and nothing else. Or ''."""
    rest = split_unit(text)[0]
    for name in (text, rest, FILLER.sub(" ", rest)):
        if variable := VARIABLE_NAMES.get(fold(name)):
            return variable
    # The same thing twice, as in "Ozone (O3)".
    halves = {VARIABLE_NAMES.get(fold(half)) for half in re.split(r"[()]", rest) if fold(half)}
    return (halves.pop() or "") if len(halves) == 1 else ""


MENTIONS = {
    "pm25": r"pm[ _.-]?2[ _.,p-]?5",
    "pm10": r"pm[ _.-]?10",
    "no2": r"no2|nitrogen[ _]dioxide",
    "co": r"co|carbon[ _]monoxide",
    "o3": r"o3|ozone?",
    "so2": r"so2|sul(?:ph|f)ur[ _]dioxide",
}
MENTION = re.compile(
    r"(?<![a-z])(?:" + "|".join(f"(?P<{k}>{p})" for k, p in MENTIONS.items()) + r")(?![a-z\d])",
    re.IGNORECASE,
)


def mentioned(text: str) -> set[str]:
    """The pollutants that a title or a file's name speaks of."""
    found = MENTION.finditer(unicodedata.normalize("NFKC", text))
    return {match.lastgroup or "" for match in found}
