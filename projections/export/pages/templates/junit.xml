<?xml version="1.0" encoding="utf-8"?>
{% macro figure(it) %}
<property name="figure {{ it.id | mark }}" value="{{ it.text }}"/>
{% for earlier in it.earlier %}
<property name="was {{ it.id | mark }}" value="{{ earlier.text }}"/>
<property name="reason {{ it.id | mark }}" value="{{ earlier.why }} ({{ earlier.href }})"/>
{% endfor %}
{% endmacro %}
<testsuites name="{{ sheet.name }}{{ sheet.labelled }}">
{% for name, cases in suites.items() %}
{% set results = cases | map(attribute="result") | list %}
<testsuite name="{{ sheet.name }}/{{ name }}{{ sheet.labelled }}" tests="{{ cases | length }}" failures="{{ results.count("failure") }}" errors="{{ results.count("error") }}" skipped="{{ results.count("skipped") }}">
<properties>
<property name="head" value="{{ sheet.head.hash }}"/>
{{ figure(sheet.figure("quality", name)) }}
{%- for case in cases %}{{ figure(case.figure) }}{% endfor %}
</properties>
{% for case in cases %}
<testcase classname="{{ sheet.name }}.{{ name }}" name="{{ case.figure.id }}">{% if case.result %}<{{ case.result }} message="{{ case.message }}"/>{% endif %}</testcase>
{% endfor %}
<system-out>
{% for note in sheet.footnotes %}
{{ note }}
{% endfor %}
</system-out>
</testsuite>
{% endfor %}
</testsuites>
