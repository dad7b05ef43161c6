//! Every check, with its level.

use crate::model::named;

named! {
    /// Worst first.
    Level {
        /// The API server refuses it, or it has no effect.
        Error = "error",
        /// It works, but hardly as was meant.
        Warning = "warning",
        /// It may well be meant.
        Advice = "advice",
    }
}

macro_rules! checks {
    ($($check:ident = $id:literal, $level:ident, $summary:literal;)+) => {
        named! { Check { $($check = $id,)+ } }

        impl Check {
            /// That of its findings, unless one has reason to be milder.
            pub fn level(self) -> Level {
                match self {
                    $(Self::$check => Level::$level,)+
                }
            }

            pub fn summary(self) -> &'static str {
                match self {
                    $(Self::$check => $summary,)+
                }
            }
        }
    };
}

checks! {
    Unreadable = "unreadable", Error, "A CronJob that cannot be read";
    UnknownField = "unknown-field", Error, "A field that is unknown, or at the wrong level";
    RepeatedField = "repeated-field", Error, "A field that a later one of its name replaces";
    WrongType = "wrong-type", Error, "A value of the wrong type";
    NameTooLong = "name-too-long", Error, "A name of over 52 characters";
    ApiVersion = "api-version", Error, "Another apiVersion than batch/v1";
    RestartPolicy = "restart-policy", Error, "A restartPolicy that a Job cannot have";
    InvalidSchedule = "invalid-schedule", Error, "A schedule that Kubernetes refuses";
    InvalidTimeZone = "invalid-time-zone", Error, "A time zone that Kubernetes refuses";
    AffinityNoEffect = "affinity-no-effect", Error, "A Pod affinity that has no effect";
    MisplacedAnnotation = "misplaced-annotation", Error, "An annotation where nothing reads it";
    MistypedAnnotation = "mistyped-annotation", Error, "An annotation that only looks like one of the exporter's";
    InvalidAnnotation = "invalid-annotation", Error, "One of the exporter's annotations with an unusable value";
    EvictableLongRun = "evictable-long-run", Warning, "A long run that an autoscaler may evict";
    NeverFires = "never-fires", Warning, "A schedule that names no real date";
    MisleadingStep = "misleading-step", Warning, "A step that is far from the interval that it suggests";
    EveryMinuteOfHour = "every-minute-of-hour", Warning, "A * for minutes beside a restricted hour";
    DayNotInMonth = "day-not-in-month", Warning, "A day of month that some months lack";
    DayAndWeekday = "day-and-weekday", Warning, "Both a day of month and a weekday";
    DaylightSaving = "daylight-saving", Warning, "A slot that daylight saving drops or doubles";
    StartingDeadlineTooShort = "starting-deadline-too-short", Warning, "A starting deadline that may let no Job start";
    ForbidHung = "forbid-hung", Warning, "A hung run that holds back every later slot";
    ReplaceTooSlow = "replace-too-slow", Warning, "Runs that Replace deletes unfinished";
    MistypedSeverity = "mistyped-severity", Warning, "A severity that is a near miss of a usual one";
    SidecarNeverEnds = "sidecar-never-ends", Warning, "A sidecar that will keep the Job from ending";
    ForbidNoDeadline = "forbid-no-deadline", Advice, "Forbid with nothing to end a hung run";
    NoTimeZone = "no-time-zone", Advice, "A time of day with no time zone";
    NoFailedJobKept = "no-failed-job-kept", Advice, "Failed Jobs that are deleted at once";
    CrowdedMinute = "crowded-minute", Advice, "Many CronJobs that start on one minute";
}
