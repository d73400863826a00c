#include <qtrail/base.h>

#include <stdarg.h>
#include <stdio.h>

const char *qt_version(void)
{
	return QTRAIL_VERSION;
}

const char *qt_strerror(int code)
{
	switch (code < 0 ? -code : code) {
	case 0:
		return "success";
	case QT_EINVAL:
		return "invalid argument";
	case QT_ENOMEM:
		return "out of memory";
	case QT_EIO:
		return "input or output failed";
	case QT_ECORRUPT:
		return "not a trace, or a damaged one";
	case QT_ENOTSUP:
		return "not supported";
	case QT_ENOENT:
		return "not found";
	case QT_EGUEST:
		return "QEMU failed";
	case QT_EMISSING:
		return "the trace lacks those events";
	default:
		return "unknown error";
	}
}

int qt_fail(struct qt_error *error, int code, const char *format, ...)
{
	if (code < 0)
		code = -code;
	if (error) {
		va_list args;

		error->code = code;
		va_start(args, format);
		vsnprintf(error->message, sizeof(error->message), format, args);
		va_end(args);
	}
	return -code;
}
