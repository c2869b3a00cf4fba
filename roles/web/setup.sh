# shellcheck shell=sh
page "$(pick "Staff portal" "Customer information" "Service status" "Partner area" "Document library")" << END |
<p>Planned maintenance is on the first $(pick Monday Tuesday Thursday) of each month.</p>
<ul><li><a href="/news.html">News</a></li><li><a href="/files/">Files</a></li></ul>
END
    put /srv/www/index.html
echo "<p>The $(pick canteen warehouse "car park" reception) reopens next week.</p>" | page News | put /srv/www/news.html
echo "Claims go to the finance team by the fifth of the month." | put /srv/www/files/expenses.txt
printf 'User-agent: *\nDisallow: /old/\n' | put /srv/www/robots.txt
echo "<p>This site has moved.</p>" | page "Old home page" | put /srv/www/old/home.html
site web 80 /srv/www
