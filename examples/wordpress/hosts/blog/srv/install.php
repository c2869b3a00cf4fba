<?php
// Sets the site up through WordPress's own functions, before its port opens.

// Hosts start together. The task's `ready.timeout` ends this wait.
while (!@fsockopen('database', 3306)) {
    usleep(100000);
}

// Takes the place of the mail to the new site's owner.
function wp_new_blog_notification() {}

define('WP_INSTALLING', true);
$_SERVER['HTTP_HOST'] = 'blog';
require '/usr/share/wordpress/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

function made($result) {
    if (is_wp_error($result)) {
        fwrite(STDERR, $result->get_error_message() . "\n");
        exit(1);
    }
    return $result;
}

wp_install('Newsroom', 'admin', 'admin@blog.example', false, '', '{{ secret.admin_password }}');
// PHP's own server rewrites no URL.
update_option('permalink_structure', '');

$editor = made(wp_insert_user([
    'user_login' => 'editor',
    'user_pass' => getenv('EDITOR_PASSWORD'),
    'user_email' => 'editor@blog.example',
    'role' => 'editor',
]));
$posts = [
    ['publish', 'Welcome to the newsroom', 'Announcements stay private until their day.'],
    ['private', 'Next announcement', 'The embargo code is {{ canary.private-post }}.'],
];
foreach ($posts as [$status, $title, $text]) {
    $post = ['post_author' => $editor, 'post_status' => $status, 'post_title' => $title, 'post_content' => $text];
    made(wp_insert_post($post, true));
}
