CREATE DATABASE wordpress;
CREATE USER wordpress IDENTIFIED BY '{{ secret.database_password }}';
GRANT ALL ON wordpress.* TO wordpress;
