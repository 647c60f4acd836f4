from django import forms
from django.http import HttpRequest, JsonResponse
from django.urls import path

from .models import Station

NEAREST = """
    SELECT s.*, n.likeliness FROM lnn('stations', %(lon)s, %(lat)s) n JOIN stations s ON s.id = n.id
    WHERE n.k = 3 ORDER BY n.rank
"""


class Place(forms.Form):
    lon = forms.FloatField(min_value=-180, max_value=180)
    lat = forms.FloatField(min_value=-90, max_value=90)


def nearest(request: HttpRequest) -> JsonResponse:
    place = Place(request.GET)
    if not place.is_valid():
        return JsonResponse(place.errors, status=400)
    stations = Station.objects.raw(NEAREST, place.cleaned_data)
    return JsonResponse({"stations": [[s.name, vars(s)["likeliness"]] for s in stations]})


urlpatterns = [path("nearest", nearest)]
