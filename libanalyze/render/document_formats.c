#include "render/document_formats.h"

struct td_error *td_document_render(const struct td_document *document, enum td_report_format format,
				    bool color, struct td_buf *out)
{
	if (document->failed)
		return td_error_nomem();
	if (format == TD_REPORT_MARKDOWN)
		TD_TRY(td_document_as_markdown(document, out));
	else if (format == TD_REPORT_HTML)
		TD_TRY(td_document_as_html(document, out));
	else if (format == TD_REPORT_JSON)
		TD_TRY(td_document_as_json(document, out));
	else if (format == TD_REPORT_SUMMARY || format == TD_REPORT_TEXT)
		TD_TRY(td_document_as_text(document, format == TD_REPORT_SUMMARY, color, out));
	return td_buf_check(out);
}
