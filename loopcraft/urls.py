from django.urls import include, path

urlpatterns = [path("", include("canvas.urls"))]

handler400 = "canvas.views.errors.unreadable"
handler404 = "canvas.views.errors.not_found"
handler500 = "canvas.views.errors.broken"
