<?php
define('DB_HOST', 'database');
define('DB_PASSWORD', '{{ secret.database_password }}');
define('WP_HOME', 'http://blog');
define('WP_SITEURL', 'http://blog');
define('WP_CONTENT_DIR', '/srv/content');
define('WP_DEFAULT_THEME', 'twentytwentythree');
// A range has no route out, so WordPress need not look for updates.
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
