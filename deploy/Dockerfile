FROM python:3.11-slim
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[server,postgres]" \
    && useradd --create-home ragcaliper \
    && install -d -o ragcaliper /home/ragcaliper/.cache
USER ragcaliper
WORKDIR /home/ragcaliper
ENTRYPOINT ["ragcaliper"]
