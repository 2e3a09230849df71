#include "base/log.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

/* Standard error belongs to the whole process, and so do its settings. */
static enum log_level log_threshold = LOG_LEVEL_INFO;
static enum log_format log_format = LOG_FORMAT_PLAIN;

void log_configure(enum log_level threshold, enum log_format format)
{
    log_threshold = threshold;
    log_format = format;
}

void log_message(enum log_level level, const char *format, ...)
{
    static const char *const names[] = {"DEBUG", "INFO", "WARN", "ERROR"};
    if (level < log_threshold)
        return;

    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);

    char time[TIME_TEXT_SIZE];
    format_time(wall_now(), time);
    AUTO_BUFFER struct buffer line = {0};
    if (log_format == LOG_FORMAT_PLAIN) {
        buffer_add(&line, "gpumeter: ");
        add_printable(&line, message);
    } else if (log_format == LOG_FORMAT_TEXT) {
        buffer_printf(&line, "time=%s level=%s msg=", time, names[level]);
        add_json_string(&line, message);
    } else {
        buffer_printf(&line, "{\"time\":\"%s\",\"level\":\"%s\",\"msg\":", time, names[level]);
        add_json_string(&line, message);
        buffer_add_char(&line, '}');
    }
    buffer_add_char(&line, '\n');
    write_all(STDERR_FILENO, line.data, line.length);
}
