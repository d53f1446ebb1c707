import os

from django.core.wsgi import get_wsgi_application

from config.decision_queue import DecisionQueue

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
application = DecisionQueue(get_wsgi_application())
