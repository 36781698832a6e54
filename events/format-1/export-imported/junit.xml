<?xml version="1.0" encoding="utf-8"?>
<testsuites name="imported (imported)">
<testsuite name="imported/without_skill (imported)" tests="0" failures="0" errors="0" skipped="0">
<properties>
<property name="head" value="9fb351051757298e233c92a948d91f70a4bd03aebe64133942e531cdeac70340"/>
<property name="figure quality/without_skill" value="0.00"/>
</properties>
<system-out>
Imported: these grades were made by another tool, and were not graded blind here.
</system-out>
</testsuite>
<testsuite name="imported/with_skill (imported)" tests="2" failures="0" errors="0" skipped="0">
<properties>
<property name="head" value="9fb351051757298e233c92a948d91f70a4bd03aebe64133942e531cdeac70340"/>
<property name="figure quality/with_skill" value="1.00"/>
<property name="figure verdict/with_skill" value="kept"/>
<property name="figure quality/with_skill/t" value="1.00"/>
</properties>
<testcase classname="imported.with_skill" name="verdict/with_skill"></testcase>
<testcase classname="imported.with_skill" name="quality/with_skill/t"></testcase>
<system-out>
Imported: these grades were made by another tool, and were not graded blind here.
</system-out>
</testsuite>
</testsuites>
