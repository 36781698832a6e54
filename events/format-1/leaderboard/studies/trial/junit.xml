<?xml version="1.0" encoding="utf-8"?>
<testsuites name="trial (scripted)">
<testsuite name="trial/baseline (scripted)" tests="0" failures="0" errors="0" skipped="0">
<properties>
<property name="head" value="c27f914576a93662fcbf182dd56bf2a2c7de1d4511cfbc622b45cc608cd86d4d"/>
<property name="figure quality/baseline" value="0.50"/>
<property name="was quality/baseline" value="0.00"/>
<property name="reason quality/baseline" value="D2 (previewed): A log crowded out the named files (record/D2.html)"/>
</properties>
<system-out>
Scripted: a script stood in for the model, so these results measure no real skill.
Superseded by D2 (previewed): A log crowded out the named files (record/D2.html)
Disclosed in report.md: 3 errors, 3 interruptions, 1 dismissed alarm, 1 earlier publication, 1 replay, 1 dismissed defect, 1 dismissal, 1 corrected defect, 1 refused correction, 1 failed correction, 1 correction, 1 earlier candidate, 8 redactions.
</system-out>
</testsuite>
<testsuite name="trial/original (scripted)" tests="3" failures="0" errors="0" skipped="0">
<properties>
<property name="head" value="c27f914576a93662fcbf182dd56bf2a2c7de1d4511cfbc622b45cc608cd86d4d"/>
<property name="figure quality/original" value="0.75"/>
<property name="was quality/original" value="0.00"/>
<property name="reason quality/original" value="D2 (previewed): A log crowded out the named files (record/D2.html)"/>
<property name="figure verdict/original" value="kept"/>
<property name="was verdict/original" value="suspect"/>
<property name="reason verdict/original" value="D2 (previewed): A log crowded out the named files (record/D2.html)"/>
<property name="figure quality/original/alpha" value="0.75"/>
<property name="was quality/original/alpha" value="0.00"/>
<property name="reason quality/original/alpha" value="D2 (previewed): A log crowded out the named files (record/D2.html)"/>
<property name="figure quality/original/beta" value="0.75"/>
<property name="was quality/original/beta" value="0.00"/>
<property name="reason quality/original/beta" value="D2 (previewed): A log crowded out the named files (record/D2.html)"/>
</properties>
<testcase classname="trial.original" name="verdict/original"></testcase>
<testcase classname="trial.original" name="quality/original/alpha"></testcase>
<testcase classname="trial.original" name="quality/original/beta"></testcase>
<system-out>
Scripted: a script stood in for the model, so these results measure no real skill.
Superseded by D2 (previewed): A log crowded out the named files (record/D2.html)
Disclosed in report.md: 3 errors, 3 interruptions, 1 dismissed alarm, 1 earlier publication, 1 replay, 1 dismissed defect, 1 dismissal, 1 corrected defect, 1 refused correction, 1 failed correction, 1 correction, 1 earlier candidate, 8 redactions.
</system-out>
</testsuite>
<testsuite name="trial/candidate-2 (scripted)" tests="1" failures="0" errors="0" skipped="1">
<properties>
<property name="head" value="c27f914576a93662fcbf182dd56bf2a2c7de1d4511cfbc622b45cc608cd86d4d"/>
<property name="figure quality/candidate-2" value="0.50"/>
<property name="figure verdict/candidate-2" value="lost"/>
</properties>
<testcase classname="trial.candidate-2" name="verdict/candidate-2"><skipped message="A later attempt replaced it. candidate-2 is more than 0.05 below original on alpha, beta."/></testcase>
<system-out>
Scripted: a script stood in for the model, so these results measure no real skill.
Superseded by D2 (previewed): A log crowded out the named files (record/D2.html)
Disclosed in report.md: 3 errors, 3 interruptions, 1 dismissed alarm, 1 earlier publication, 1 replay, 1 dismissed defect, 1 dismissal, 1 corrected defect, 1 refused correction, 1 failed correction, 1 correction, 1 earlier candidate, 8 redactions.
</system-out>
</testsuite>
<testsuite name="trial/candidate (scripted)" tests="3" failures="0" errors="0" skipped="0">
<properties>
<property name="head" value="c27f914576a93662fcbf182dd56bf2a2c7de1d4511cfbc622b45cc608cd86d4d"/>
<property name="figure quality/candidate" value="1.00"/>
<property name="was quality/candidate" value="0.00"/>
<property name="reason quality/candidate" value="D2 (previewed): A log crowded out the named files (record/D2.html)"/>
<property name="figure verdict/candidate" value="kept"/>
<property name="was verdict/candidate" value="suspect"/>
<property name="reason verdict/candidate" value="D2 (previewed): A log crowded out the named files (record/D2.html)"/>
<property name="figure quality/candidate/alpha" value="1.00"/>
<property name="was quality/candidate/alpha" value="0.00"/>
<property name="reason quality/candidate/alpha" value="D2 (previewed): A log crowded out the named files (record/D2.html)"/>
<property name="figure quality/candidate/beta" value="1.00"/>
<property name="was quality/candidate/beta" value="0.00"/>
<property name="reason quality/candidate/beta" value="D2 (previewed): A log crowded out the named files (record/D2.html)"/>
</properties>
<testcase classname="trial.candidate" name="verdict/candidate"></testcase>
<testcase classname="trial.candidate" name="quality/candidate/alpha"></testcase>
<testcase classname="trial.candidate" name="quality/candidate/beta"></testcase>
<system-out>
Scripted: a script stood in for the model, so these results measure no real skill.
Superseded by D2 (previewed): A log crowded out the named files (record/D2.html)
Disclosed in report.md: 3 errors, 3 interruptions, 1 dismissed alarm, 1 earlier publication, 1 replay, 1 dismissed defect, 1 dismissal, 1 corrected defect, 1 refused correction, 1 failed correction, 1 correction, 1 earlier candidate, 8 redactions.
</system-out>
</testsuite>
</testsuites>
