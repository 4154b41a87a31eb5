/* web/index.html with its styles and scripts inside it, as `embed` makes it at build time. */
#pragma once

extern const unsigned char page_template[];
